//! A request in, a response out: the only way to the network.
