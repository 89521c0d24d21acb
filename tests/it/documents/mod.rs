//! Documents as people write, save, split and mistake them.

mod files;
mod overlays;
mod refusals;
mod saving;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;
use turbomcp_openapi::{GetAs, OpenApiProvider, Result};

/// Files in a temporary folder.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), content).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn load(&self, name: &str) -> Result<OpenApiProvider> {
        OpenApiProvider::from_file(&self.path(name))
    }
}

fn load_bytes(content: impl AsRef<[u8]>) -> Result<OpenApiProvider> {
    Folder::with(&[("api.txt", content)]).load("api.txt")
}

/// Every operation as a client would see it.
fn listing(provider: &OpenApiProvider) -> Value {
    let provider = provider.clone().with_get(GetAs::Tool);
    provider.tools().map(|tool| serde_json::to_value(tool.tool_definition()).unwrap()).collect()
}

fn names(provider: &OpenApiProvider) -> Vec<&str> {
    provider.operations().iter().map(|operation| operation.name()).collect()
}

fn flaws(provider: &OpenApiProvider) -> String {
    provider.flaws().iter().map(|flaw| format!("{flaw}\n")).collect()
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in: {text}");
    }
}
