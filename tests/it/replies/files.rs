//! The folder for uploads and downloads.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::*;

const ZIP: &[u8] = b"PK\x03\x04\xff";

/// A folder `files`, with `private.txt` beside it.
struct Scene {
    outer: TempDir,
    folder: PathBuf,
    api: RecordingApi,
}

impl Scene {
    async fn new() -> Self {
        let outer = tempfile::tempdir().unwrap();
        let folder = outer.path().join("files");
        fs::create_dir_all(&folder).unwrap();
        fs::write(outer.path().join("private.txt"), "private").unwrap();
        Self { outer, folder, api: RecordingApi::start([]).await }
    }

    fn provider(&self) -> OpenApiProvider {
        provider(&self.api, &[]).with_files(&self.folder).unwrap().with_result_budget(Some(1000))
    }

    async fn get(&self, answer: Answer) -> Reply {
        self.api.script([answer]);
        self.provider().call("list", json!({})).await.unwrap()
    }

    /// The name that a zip with this `Content-Disposition` is saved under.
    async fn download(&self, disposition: &str) -> String {
        let answer = Answer::typed("application/zip", ZIP);
        let reply = self.get(answer.with_header("Content-Disposition", disposition)).await;
        let path = Path::new(reply.text().unwrap().split_once(" to ").unwrap().1);
        assert_eq!(fs::read(path).unwrap(), ZIP);
        path.strip_prefix(&self.folder).unwrap().display().to_string()
    }

    async fn upload(&self, path: impl AsRef<Path>) -> Result<String, String> {
        let arguments = json!({"body": {"path": path.as_ref()}});
        self.provider().call("upload", arguments).await.map_err(|error| error.to_string())?;
        Ok(self.api.requests().last().unwrap().text())
    }
}

#[tokio::test]
async fn a_servers_file_name_is_only_a_name() {
    let scene = Scene::new().await;
    for (disposition, wanted) in [
        ("attachment", "items.zip"),
        (r#"attachment; filename="a; b.zip""#, "a; b.zip"),
        ("attachment; filename=x.zip; filename*=UTF-8''%C3%BC.zip", "ü.zip"),
        ("attachment; filename=../../up.zip", "up.zip"),
        (r"attachment; filename=C:\dir\win.zip", "win.zip"),
        ("attachment; filename*=UTF-8''%2Fdir%2Fa%0Ab.zip", "a_b.zip"),
        ("attachment; filename=.profile", "profile.zip"),
        ("attachment; filename=--force.zip", "force.zip"),
        ("attachment; filename=..", "download.zip"),
        (
            &format!("attachment; filename={}.zip", "n".repeat(999)),
            &format!("{}.zip", "n".repeat(50)),
        ),
    ] {
        assert_eq!(scene.download(disposition).await, wanted);
    }
    assert_eq!(fs::read_dir(scene.outer.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_download_overwrites_nothing() {
    let scene = Scene::new().await;
    fs::write(scene.folder.join("a.tar.gz"), "mine").unwrap();
    assert_eq!(scene.download("attachment; filename=a.tar.gz").await, "a-2.tar.gz");
    assert_eq!(scene.download("attachment; filename=a.tar.gz").await, "a-3.tar.gz");
    assert_eq!(fs::read(scene.folder.join("a.tar.gz")).unwrap(), b"mine");
}

#[tokio::test]
async fn images_and_text_are_saved_only_when_they_do_not_fit() {
    let scene = Scene::new().await;
    let image = scene.get(Answer::typed("image/png", ZIP)).await;
    assert!(matches!(image.content[..], [Content::Image { .. }]));
    assert_eq!(scene.get(Answer::typed("text/csv", "a,b")).await.text(), Some("a,b"));
    assert_eq!(scene.get(Answer::typed("application/vnd.acme", "{}")).await.text(), Some("{}"));
    assert_eq!(fs::read_dir(&scene.folder).unwrap().count(), 0);

    scene.get(Answer::typed("image/png", vec![0; 30_000])).await;
    assert_eq!(fs::read(scene.folder.join("items.png")).unwrap().len(), 30_000);
    let table = "a,b\n".repeat(900);
    assert_holds(notes(&scene.get(Answer::typed("text/csv", table.clone())).await), &["items.csv"]);
    assert_eq!(fs::read_to_string(scene.folder.join("items.csv")).unwrap(), table);
}

#[tokio::test]
async fn a_download_that_cannot_be_saved_is_still_delivered() {
    let scene = Scene::new().await;
    scene.api.script([Answer::typed("application/zip", ZIP)]);
    let provider = scene.provider();
    fs::remove_dir(&scene.folder).unwrap();
    let reply = provider.call("list", json!({})).await.unwrap();
    assert!(matches!(reply.content[0], Content::Blob { .. }));
    assert_holds(notes(&reply), &["could not be saved"]);
}

#[tokio::test]
async fn an_upload_comes_only_from_inside() {
    let scene = Scene::new().await;
    fs::write(scene.folder.join("a.txt"), "inside").unwrap();
    assert_eq!(scene.upload("a.txt").await.unwrap(), "inside");
    assert_eq!(scene.upload(scene.folder.join("a.txt")).await.unwrap(), "inside");
    let private = scene.outer.path().join("private.txt");
    for path in [PathBuf::from("../private.txt"), scene.folder.join("../private.txt"), private] {
        assert_holds(&scene.upload(path).await.unwrap_err(), &["outside"]);
    }
    assert_holds(&scene.upload("b.txt").await.unwrap_err(), &["no file"]);
    assert_eq!(scene.api.requests().len(), 2);
}

#[cfg(unix)]
#[tokio::test]
async fn a_symbolic_link_does_not_lead_out() {
    let scene = Scene::new().await;
    fs::write(scene.folder.join("a.txt"), "inside").unwrap();
    for (name, target) in
        [("in", "a.txt"), ("out", "../private.txt"), ("up", ".."), ("x.zip", "../new")]
    {
        std::os::unix::fs::symlink(target, scene.folder.join(name)).unwrap();
    }
    assert_eq!(scene.upload("in").await.unwrap(), "inside");
    for path in ["out", "up/private.txt"] {
        assert_holds(&scene.upload(path).await.unwrap_err(), &["outside"]);
    }
    assert_eq!(scene.download("attachment; filename=x.zip").await, "x-2.zip");
    assert!(!scene.outer.path().join("new").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn a_fifo_or_a_folder_is_refused() {
    let scene = Scene::new().await;
    let made = std::process::Command::new("mkfifo").arg(scene.folder.join("pipe")).status();
    assert!(made.unwrap().success());
    for path in ["pipe", "."] {
        assert_holds(&scene.upload(path).await.unwrap_err(), &["not a regular file"]);
    }
}

#[tokio::test]
async fn a_name_is_decoded_by_its_charset_or_gives_way_to_the_plain_one() {
    let scene = Scene::new().await;
    for (extended, name) in [
        ("ISO-8859-1'fr'caf%E9.zip", "café.zip"),
        ("x-unknown''caf%E9.zip", "plain.zip"),
        ("UTF-8''caf%E9.zip", "plain-2.zip"),
    ] {
        let disposition = format!("attachment; filename=plain.zip; filename*={extended}");
        assert_eq!(scene.download(&disposition).await, name);
    }
}
