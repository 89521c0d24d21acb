#!/usr/bin/env node
// Runs the program from the package of this platform, as if it had been started directly.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");
const { name } = require("./package.json");

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

function findProgram() {
  const holder = `${name}-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${holder}/${name}${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${holder} is not installed. Install it beside ${name}, without ` +
        "--omit=optional; if there is none for this system, build from source",
    );
  }
}

function runAsChild(program, args) {
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  // A terminal sends Ctrl-C to the child as well, and a second one means "stop at once".
  const hasConsole = process.platform === "win32" || [0, 1, 2].some(isatty);
  for (const signal of signals) {
    process.on(signal, () => (signal === "SIGINT" && hasConsole) || child.kill(signal));
  }
  const child = spawn(program, args, { stdio: "inherit" });
  child.on("error", (error) => fail(`cannot run ${program}: ${error.message}`));
  child.on("exit", (status, signal) => {
    // The shell's convention serves for a signal that Node ignores, such as SIGPIPE.
    process.exitCode = status ?? 128 + constants.signals[signal];
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
  });
}

const program = findProgram();
const args = process.argv.slice(2);
// From Node.js 22.15 the launcher can become the program, so that even SIGKILL reaches it.
if (process.execve && process.platform !== "win32") {
  process.execve(program, [program, ...args], process.env);
} else {
  runAsChild(program, args);
}
