//! Text in, a document out: JSON and YAML, references, other files, overlays.
