//! A reply ten times the size gives, and allocates, about ten times as much, however it is shaped.

use allocation_counter::measure;
use http::HeaderMap;
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use super::{
    join::join,
    page::{Format, Page, Searched},
};
use crate::reply::shape::Shape;

const N: usize = 200;
/// Buffers double, so ten times the content may take twenty times the memory. A square takes 100.
const MAX_GROWTH: u64 = 25;

/// `size` leaves in a list or a map, inside `wraps`, where `K` stands for a key that grows too.
fn reply(leaf: &str, is_map: bool, wraps: &[&str], size: usize, page: usize) -> String {
    let leaf = leaf.replace('P', &page.to_string());
    let each = |n| if is_map { format!(r#""m{n}": {leaf}"#) } else { leaf.clone() };
    let leaves = (0..size).map(each).collect::<Vec<_>>().join(",");
    let many = if is_map { format!("{{{leaves}}}") } else { format!("[{leaves}]") };
    let key = "k".repeat(4 * size);
    wraps.iter().fold(many, |inner, wrap| wrap.replace('K', &key).replace('_', &inner))
}

/// The bytes of the result with its notes, and those allocated for it.
fn cost(pages: &[String], fields: &[String], budget: Option<usize>) -> (u64, u64) {
    let mut written = 0;
    let allocations = measure(|| {
        let mut notes = Vec::new();
        for page in pages {
            Page::read(&Searched::of(&HeaderMap::new(), page, Format::Json, false), None).total();
        }
        let shape =
            Shape { fields, budget, offers_fields: true, is_repeatable: true, is_brief: false };
        let (text, loss) =
            shape.apply(join(pages, Format::Json, None, None, &mut notes), &mut notes);
        notes.extend(loss.map(|loss| loss.note));
        written = text.len() + notes.iter().map(|note| note.to_string().len()).sum::<usize>();
    });
    (written as u64, allocations.bytes_total)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_result_grows_no_faster_than_its_reply(
        leaf in select(vec!["P", r#""a \" P""#, "[]", r#"{"id": P, "a": {"b": null}}"#]),
        is_map: bool,
        wraps in vec(select(vec![r#"{"K": _}"#, r#"{"items": [1], "K": _}"#, r#"{"a": _}"#, "[_]"]), 1..4),
        path in select(vec!["", "id", "*.*.id", "a.mN", "wrongN"]),
        budget in select(vec![None, Some(2000)]),
    ) {
        let [small, large] = [N, 10 * N].map(|size| {
            let fields: Vec<_> = (0..size / 10).map(|n| path.replace('N', &n.to_string())).collect();
            cost(&[1, 2].map(|page| reply(leaf, is_map, &wraps, size, page)), &fields, budget)
        });
        prop_assert!(large.0 <= MAX_GROWTH * small.0, "wrote {}, then {}", small.0, large.0);
        prop_assert!(large.1 <= MAX_GROWTH * small.1, "allocated {}, then {}", small.1, large.1);
    }
}

#[test]
fn more_paths_do_not_cost_more_for_each_item() {
    let pages = [reply(r#"{"a": {"id": 1, "b": 2}}"#, false, &[], 5000, 1)];
    let paths = |count| (0..count).map(|n| format!("a.f{n}")).collect::<Vec<_>>();
    let (few, many) = (cost(&pages, &paths(10), None).1, cost(&pages, &paths(500), None).1);
    assert!(many < 2 * few, "{few} bytes, then {many}");
}
