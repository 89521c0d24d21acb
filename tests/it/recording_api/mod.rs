//! A loopback API that answers from a script and records each request.
