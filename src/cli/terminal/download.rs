//! Shows the progress of a document's download.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use indicatif::{HumanBytes, ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A line on a terminal that follows a download, from when it has lasted half a second until it
/// is dropped.
pub struct Download(ProgressBar);

impl Download {
    pub fn new() -> Self {
        let style = ProgressStyle::default_spinner();
        Self(ProgressBar::hidden().with_style(style))
    }

    /// Takes the bytes read so far, and the total if it is known.
    pub fn listener(&self) -> impl Fn(u64, Option<u64>) + Send + Sync + 'static {
        let line = self.0.clone();
        move |read, total| {
            if line.elapsed() < Duration::from_millis(500) || !io::stderr().is_terminal() {
                return;
            }
            if line.is_hidden() {
                line.set_draw_target(ProgressDrawTarget::stderr());
            }
            let of = total.map(|total| format!(" of {}", HumanBytes(total))).unwrap_or_default();
            line.set_message(format!("downloading the document: {}{of}", HumanBytes(read)));
            line.tick();
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
