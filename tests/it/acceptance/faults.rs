//! Collects every way in which a case fails, so that one run shows them all.

use serde_json::Value;

#[derive(Default)]
pub struct Faults(pub Vec<String>);

impl Faults {
    pub fn add(&mut self, fault: String) {
        self.0.push(fault);
    }

    pub fn require(&mut self, holds: bool, fault: impl FnOnce() -> String) {
        if !holds {
            self.add(fault());
        }
    }

    pub fn equal(&mut self, what: &str, got: &Value, wanted: &Value) {
        self.require(got == wanted, || {
            format!("{what}: got {:.300}, wanted {:.300}", got.to_string(), wanted.to_string())
        });
    }

    /// `contains` ignores case, and `lacks` does not.
    pub fn words(&mut self, what: &str, text: &str, contains: &[String], lacks: &[String]) {
        let lower = text.to_lowercase();
        for word in contains {
            let holds = lower.contains(&word.to_lowercase());
            self.require(holds, || format!("{what} lacks `{word}`: {text:.300}"));
        }
        for word in lacks {
            self.require(!text.contains(word), || format!("{what} holds `{word}`"));
        }
    }

    pub fn size(&mut self, what: &str, text: &str, max_bytes: Option<usize>) {
        if let Some(max) = max_bytes {
            self.require(text.len() <= max, || format!("{what}: {} bytes, over {max}", text.len()));
        }
    }
}
