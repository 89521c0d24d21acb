use crate::{
    command::shell::{Shell, at},
    recording_api::RecordingApi,
};

#[tokio::test]
async fn a_busy_port_is_a_failure_that_a_restart_may_fix() {
    let (shell, api) = (Shell::new(), RecordingApi::start([]).await);
    let serve = format!("serve notes.json {} --http", at(&api));
    shell.run(&format!("{serve} {}", api.port())).await.failed(1, &["cannot listen"]);
    shell.run(&format!("{serve} 127.0.0.1:99999")).await.failed(2, &["no address"]);
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_during_the_first_load_is_a_reload_afterwards() {
    use std::{
        process::{Command, Stdio},
        sync::{Arc, OnceLock},
    };

    use tokio::{
        io::{AsyncBufReadExt, BufReader},
        time::timeout,
    };

    use crate::{
        command::shell::{PATIENCE, notes},
        recording_api::Answer,
    };

    for transport in ["", "--http 0"] {
        let pid = Arc::new(OnceLock::<u32>::new());
        let mut to_signal = Some(pid.clone());
        let site = RecordingApi::answering(move |_| {
            if let Some(pid) = to_signal.take() {
                let hang_up = format!("kill -HUP {}", pid.get().unwrap());
                assert!(Command::new("sh").args(["-c", &hang_up]).status().unwrap().success());
            }
            Answer::json(&notes())
        })
        .await;
        let (shell, spec) = (Shell::new(), format!("{}/openapi.json", site.origin()));
        let mut command = shell.command(&format!("serve {spec} {} {transport}", at(&site)));
        let mut server = command.stdin(Stdio::piped()).spawn().unwrap();
        pid.set(server.id().unwrap()).unwrap();

        let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
        let mut next = async || timeout(PATIENCE, log.next_line()).await.unwrap().unwrap();
        while !next().await.expect("the server ended").contains("reloaded") {}
    }
}
