//! Finds a list's next page, and joins pages into one body.
//!
//! A list has more, has ended, or is in doubt, and it has ended only on evidence. [`walk`] asks
//! [`configured`] for what a route says, else [`pointers`] for a link or a token, else [`counts`].
//! They read a [`page`] and the request that [`asked`] for it, and give the [`step`] to the next.

mod asked;
mod configured;
mod counts;
mod input;
mod join;
mod later;
mod link;
mod list;
mod names;
mod page;
mod pager;
mod pointers;
mod step;
#[cfg(test)]
mod tests;
mod walk;

pub(crate) use self::{
    list::{List, PAGES},
    pager::Pager,
};
