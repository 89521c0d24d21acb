//! Confines the child on Linux, with rlimits and seccomp, to memory, the clock and its two pipes.

use std::{collections::BTreeMap, env::consts::ARCH, fs, io};

use rustix::process::{Resource, Rlimit, getrlimit, nice, setrlimit};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, Lt, MaskedEq},
    SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::scripts::limits::MEMORY_BYTES;

pub const IS_CONFINED: bool = true;

/// Beside the engine's heap there are replies that it has yet to take, and the allocator's slack.
const NEW_ADDRESS_SPACE: u64 = 3 * MEMORY_BYTES as u64;

/// Lets the server go first when processor time or memory is short. A later thread inherits that.
pub fn lower_priority() {
    // Neither is part of the confinement, so a system may refuse them.
    let _ = nice(10);
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

/// Confines all threads. It cannot be undone.
pub fn confine(processor_seconds: u64) -> io::Result<()> {
    for (resource, most) in [
        (Resource::As, address_space() + NEW_ADDRESS_SPACE),
        (Resource::Cpu, processor_seconds),
        (Resource::Core, 0),
        (Resource::Fsize, 0),
        (Resource::Nofile, 0),
        (Resource::Nproc, 0),
    ] {
        let most = Some(most.min(getrlimit(resource).current.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    let filter = filter().map_err(io::Error::other)?;
    seccompiler::apply_filter_all_threads(&filter).map_err(io::Error::other)
}

/// The bytes that are mapped already, of which an allocator may have reserved a gigabyte.
fn address_space() -> u64 {
    const WITHOUT_PROC: u64 = 2 << 30;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:"));
    let kibibytes = size.and_then(|size| size.split_whitespace().next()?.parse::<u64>().ok());
    kibibytes.map_or(WITHOUT_PROC, |kibibytes| kibibytes << 10)
}

/// Any other system call fails with `EPERM`. It does not kill, since the C library tries some by
/// itself, such as opening the time zone's file, and does without them.
fn filter() -> Result<BpfProgram, BackendError> {
    let argument = |position, test: SeccompCmpOp, value: i32| {
        SeccompCondition::new(position, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let not_executable = || argument(2, MaskedEq(libc::PROT_EXEC as u64), 0);
    let anonymous = argument(3, MaskedEq(libc::MAP_ANONYMOUS as u64), libc::MAP_ANONYMOUS)?;
    let restricted = [
        // The server may have inherited descriptors, and passed them on.
        (libc::SYS_read, vec![argument(0, Eq, libc::STDIN_FILENO)?]),
        (libc::SYS_write, vec![argument(0, Eq, libc::STDOUT_FILENO)?]),
        (libc::SYS_mmap, vec![not_executable()?, anonymous]),
        (libc::SYS_mprotect, vec![not_executable()?]),
        (libc::SYS_madvise, vec![argument(2, Lt, libc::MADV_HWPOISON)?]),
    ];
    let free = [
        libc::SYS_brk,
        libc::SYS_mremap,
        libc::SYS_munmap,
        libc::SYS_futex,
        libc::SYS_sched_yield,
        libc::SYS_restart_syscall,
        libc::SYS_clock_gettime,
        libc::SYS_gettimeofday,
        libc::SYS_getrandom,
        // Without these a crash would fault again and again, and never end the process.
        libc::SYS_rt_sigaction,
        libc::SYS_rt_sigprocmask,
        libc::SYS_rt_sigreturn,
        libc::SYS_exit,
        libc::SYS_exit_group,
    ];
    let mut rules: BTreeMap<_, _> = free.into_iter().map(|call| (call, Vec::new())).collect();
    for (call, conditions) in restricted {
        rules.insert(call, vec![SeccompRule::new(conditions)?]);
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(rules, refuse, SeccompAction::Allow, ARCH.try_into()?)?.try_into()
}

#[cfg(test)]
mod tests {
    use std::{
        env,
        io::{Read, Write},
        net::{TcpListener, TcpStream},
        path::Path,
        process::{Command, Stdio},
    };

    use super::*;
    use crate::scripts::{child::run_confined, protocol::frame_start};

    const FOLDER: &str = "CONFINEMENT_TEST_FOLDER";
    const LISTENER: &str = "CONFINEMENT_TEST_LISTENER";

    /// What comes of reading a file, writing one, connecting, and starting a program.
    fn attempts(folder: &Path, listener: &str, program: &Path) -> [Option<i32>; 4] {
        let outcomes = [
            fs::read(folder.join("secret")).map(drop),
            fs::write(folder.join("new"), "x"),
            TcpStream::connect(listener).map(drop),
            // It inherits its streams, so that it needs no file and no pipe.
            Command::new(program).args(["--list", "no such test"]).status().map(drop),
        ];
        outcomes.map(|outcome| outcome.err().map(|error| error.raw_os_error().unwrap()))
    }

    /// Runs itself again as a child, which makes the attempts in place of running the engine.
    #[test]
    fn the_child_cannot_open_a_file_or_a_socket_or_start_a_program() {
        let program = env::current_exe().unwrap();
        if let (Ok(folder), Ok(listener)) = (env::var(FOLDER), env::var(LISTENER)) {
            let Err(error) = run_confined(10, move |inbox| {
                inbox.recv().unwrap();
                println!("errors: {:?}", attempts(folder.as_ref(), &listener, &program));
            });
            panic!("{error}");
        }
        let (folder, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0"));
        let (folder, listener) = (folder.path(), listener.unwrap());
        let address = listener.local_addr().unwrap().to_string();
        fs::write(folder.join("secret"), "x").unwrap();

        let mut command = Command::new(&program);
        command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
        command.env(FOLDER, folder).env(LISTENER, &address);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(&frame_start(&[], &[]).unwrap()).unwrap();
        let mut output = String::new();
        child.stdout.take().unwrap().read_to_string(&mut output).unwrap();
        child.wait().unwrap();

        assert!(output.contains(&format!("errors: {:?}", [Some(libc::EPERM); 4])), "{output}");
        assert!(!folder.join("new").exists());
        listener.set_nonblocking(true).unwrap();
        assert!(listener.accept().is_err());
        assert_eq!(attempts(folder, &address, &program), [None; 4], "without the confinement");
    }
}
