//! A built request in, a finished reply out: sends it, follows its pages and shapes the result.
