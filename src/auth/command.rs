//! Runs a program that prints a token, or keys.

use std::{io, pin::pin, process::Stdio, time::Duration};

use secrecy::{ExposeSecret, SecretString};
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
    time::timeout,
};

use super::Token;

/// Other calls wait behind the program, so it is bounded even when theirs is a long timeout.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
/// A program that has ended has printed all, but an agent that it started may keep its stdout open.
const AFTER_EXIT: Duration = Duration::from_millis(100);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;
/// On Windows the standard library tries only `.exe`, and many programs there are batch files.
const EXTENSIONS: &[&str] = if cfg!(windows) { &[".cmd", ".bat"] } else { &[] };

/// Splits a command line into words as a POSIX shell does, except that on Windows a path keeps
/// its backslashes. `None` if a quote is not closed.
#[doc(hidden)]
pub fn split_command(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) { shlex::split(&escape_backslashes(line)) } else { shlex::split(line) }
}

/// Doubles each backslash that does not escape another one or a double quote.
fn escape_backslashes(line: &str) -> String {
    let (mut escaped, mut quote) = (String::new(), None);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        escaped.push(character);
        match (character, quote) {
            ('\'' | '"', None) => quote = Some(character),
            (_, Some(open)) if open == character => quote = None,
            ('\\', None | Some('"')) => {
                escaped.push(characters.next_if(|next| matches!(next, '\\' | '"')).unwrap_or('\\'));
            }
            _ => {}
        }
    }
    escaped
}

/// Only `program` is ever shown, since an argument may be a secret.
#[derive(Clone)]
pub(crate) struct TokenCommand {
    pub program: String,
    arguments: Vec<String>,
}

impl TokenCommand {
    pub fn parse(line: &str) -> Result<Self, &'static str> {
        let mut words = split_command(line).ok_or("a quote is not closed")?.into_iter();
        let program = words.next().ok_or("it names no program")?;
        if program.contains('=') {
            return Err("no shell runs, so set variables with `env NAME=value program`");
        }
        Ok(Self { program, arguments: words.collect() })
    }

    pub async fn token(&self) -> Result<Token, String> {
        let printed = self.output().await?;
        match printed.expose_secret().lines().count() {
            1 => Ok(Token { secret: printed, lifetime: None }),
            lines => Err(format!(
                "`{}` printed {lines} lines; it must print the token alone",
                self.program
            )),
        }
    }

    pub async fn output(&self) -> Result<SecretString, String> {
        let timed_out = || Err(format!("timed out after {} s", TIMEOUT.as_secs()));
        let output = timeout(TIMEOUT, self.run()).await.unwrap_or_else(|_| timed_out());
        output.map_err(|reason| format!("`{}` {reason}", self.program))
    }

    fn spawn(&self, extensions: &[&str]) -> io::Result<Child> {
        // This process's stdin and stdout carry MCP. The program's stderr may hold secrets that
        // are not known here, and so could not be hidden.
        let spawn = |extension: &str| {
            Command::new(format!("{}{extension}", self.program))
                .args(&self.arguments)
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .kill_on_drop(true)
                .spawn()
        };
        extensions.iter().fold(spawn(""), |outcome, extension| match outcome {
            Err(error) if error.kind() == io::ErrorKind::NotFound => spawn(extension),
            outcome => outcome,
        })
    }

    async fn run(&self) -> Result<SecretString, String> {
        let mut child =
            self.spawn(EXTENSIONS).map_err(|error| format!("cannot be started: {error}"))?;
        let mut printed = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            let mut stdout = stdout.take(MAX_OUTPUT_BYTES + 1);
            let mut reading = pin!(stdout.read_to_end(&mut printed));
            let read = tokio::select! {
                read = &mut reading => read,
                _ = child.wait() => timeout(AFTER_EXIT, reading).await.unwrap_or(Ok(0)),
            };
            read.map_err(|error| format!("cannot be read: {error}"))?;
        }
        if printed.len() as u64 > MAX_OUTPUT_BYTES {
            return Err(format!("printed more than {MAX_OUTPUT_BYTES} bytes"));
        }
        let status = child.wait().await.map_err(|error| format!("was lost: {error}"))?;
        if !status.success() {
            return Err(format!("failed ({status}); run it in a terminal to see why"));
        }
        let printed =
            String::from_utf8(printed).map_err(|error| format!("printed no text: {error}"))?;
        Ok(printed.trim().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        let line = r#"C:\Tools\token.exe "C:\My Files\it's" '\\host\share' D:\\a "say \"hi\"" E:\"#;
        let words = [
            r"C:\Tools\token.exe",
            r"C:\My Files\it's",
            r"\\host\share",
            r"D:\a",
            "say \"hi\"",
            r"E:\",
        ];
        assert_eq!(shlex::split(&escape_backslashes(line)).unwrap(), words);
        let joined = shlex::try_join(words).unwrap();
        assert_eq!(shlex::split(&escape_backslashes(&joined)).unwrap(), words);
    }

    #[cfg(unix)]
    #[tokio::test]
    async fn a_program_is_also_looked_for_with_each_extension() {
        let command = TokenCommand::parse("tru").unwrap();
        assert!(command.spawn(&[]).is_err());
        assert!(command.spawn(&[".cmd", "e"]).unwrap().wait().await.unwrap().success());
    }
}
