use std::collections::HashSet;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use turbomcp_openapi::OpenApiHandler;

use super::provider;

/// Longer paths come first, so that no test passes by the order of the document.
const LIBRARY: &[&str] = &[
    "DELETE /books/{id}/reviews/{review} | deleteBookReview | Delete a review of a book",
    "GET /books/{id}/reviews | listBookReviews | List the reviews of a book",
    "POST /books/{id}/reviews | createBookReview | Create a review of a book",
    "POST /books/{id}/archive | archiveBook | Archive a book",
    "GET /books/{id}/cover | getCoverImage | Get the cover image of a book",
    "DELETE /books/{id} | deleteBook | Delete a book",
    r#"PATCH /books/{id} | updateBook | Update a book |
       {"parameters": [{"name": "shelf_mark", "in": "query"}]}"#,
    "GET /books/{id} | getBook | Get a book",
    "GET /books/newest | newest | The book of the week",
    "POST /books | createBook | Create a book",
    "GET /books | listBooks | List books",
    "GET /users/{id} | getUser | Get a user",
    "GET /me | getCurrentUser | Get the authenticated user",
    "GET /organizations | listOrganizations | List organizations",
    "POST /alerts/enable | enableAlerts | Enable alerts",
    "POST /alerts/disable | disableAlerts | Disable alerts",
    "GET /usergroups | usergroups_list |",
    "GET /ranges/ipv4 | listIPv4Ranges |",
    "GET /ranges/ipv6 | listIPv6Ranges |",
    r#"POST /op17 | op17 | |
       {"description": "<p>Renews a loan. Fines are paid first.</p>", "tags": ["circulation"]}"#,
];

fn handler(operations: &[&str]) -> OpenApiHandler {
    provider(operations).into_handler()
}

fn names(handler: &OpenApiHandler, query: &str, limit: usize) -> Vec<String> {
    handler.search(query, limit).iter().map(|operation| operation.name().to_owned()).collect()
}

#[track_caller]
fn assert_first(operations: &[&str], cases: &[(&str, &str)]) {
    let handler = handler(operations);
    for &(query, expected) in cases {
        assert_eq!(names(&handler, query, 1), [expected], "for {query:?}");
    }
}

#[test]
fn the_verb_picks_the_method() {
    assert_first(
        LIBRARY,
        &[
            ("add book", "createBook"),
            ("remove a book", "deleteBook"),
            ("get rid of book 12", "deleteBook"),
            ("edit the book", "updateBook"),
            ("fetch book", "getBook"),
            ("archive book 7", "archiveBook"),
        ],
    );
}

#[test]
fn words_pick_the_action_where_everything_is_a_post() {
    let operations =
        ["POST /books.delete | a |", "POST /books.create | b |", "POST /books.list | c |"];
    assert_first(
        &operations,
        &[("remove a book", "a"), ("add a book", "b"), ("which books are there?", "c")],
    );
}

#[test]
fn a_plural_asks_for_the_list_and_a_singular_for_one() {
    assert_first(
        LIBRARY,
        &[
            ("show books", "listBooks"),
            ("which books do we have?", "listBooks"),
            ("show book 12", "getBook"),
        ],
    );
}

#[test]
fn a_whole_sentence_is_read() {
    assert_first(
        LIBRARY,
        &[
            ("Delete review 3 of the book 12", "deleteBookReview"),
            ("Show the cover of book 12", "getCoverImage"),
            ("For book 12, could you please add a review?", "createBookReview"),
            ("How do I create a review?", "createBookReview"),
            ("What reviews does book 12 have?", "listBookReviews"),
        ],
    );
}

#[test]
fn every_field_is_searched() {
    assert_first(
        LIBRARY,
        &[("fines", "op17"), ("circulation", "op17"), ("shelf mark", "updateBook")],
    );
}

#[test]
fn other_forms_of_a_word_find_it() {
    assert_first(
        LIBRARY,
        &[
            ("renewal", "op17"),
            ("list ipv6 ranges", "listIPv6Ranges"),
            ("orgs", "listOrganizations"),
            ("picture", "getCoverImage"),
            ("user groups", "usergroups_list"),
            ("turn off the alerts", "disableAlerts"),
            ("show my account", "getCurrentUser"),
        ],
    );
}

#[test]
fn an_operation_named_outright_comes_first() {
    assert_first(
        LIBRARY,
        &[
            ("op17", "op17"),
            ("usergroups/list", "usergroups_list"),
            ("`GETBOOK`", "getBook"),
            ("PATCH /books/{id}", "updateBook"),
            ("delete /books/{bookId}/", "deleteBook"),
            ("GET /books/12?lang=en", "getBook"),
            ("GET /books/newest", "newest"),
            ("/books/12/cover", "getCoverImage"),
        ],
    );
}

#[test]
fn deprecated_operations_come_last_unless_named() {
    let handler = handler(&[
        r#"GET /loans | listLoans | List loans | {"deprecated": true}"#,
        "GET /v2/loans | listLoansPaged | List loans, a page at a time",
        "POST /v2/loans | createLoan | Create a loan",
    ]);
    assert_eq!(names(&handler, "list loans", 5), ["listLoansPaged", "createLoan", "listLoans"]);
    assert_eq!(names(&handler, "list loans", 1), ["listLoansPaged"]);
    assert_eq!(names(&handler, "listLoans", 1), ["listLoans"]);
}

#[test]
fn other_languages_are_searched() {
    let operations = [
        "GET /a | a | 商品の一覧を取得する",
        "POST /b | b | 注文をキャンセルする",
        "POST /c | c | 创建退款申请",
        "GET /d | d | 배송 정보를 조회합니다",
        "GET /e | e | Список заказов",
        "GET /f | f | Ausgangsrechnung prüfen",
    ];
    assert_first(
        &operations,
        &[
            ("注文123をキャンセルしたい", "b"),
            ("我要退款", "c"),
            ("배송을 조회", "d"),
            ("ЗАКАЗЫ", "e"),
            ("Rechnung", "f"),
        ],
    );
}

#[test]
fn ties_keep_the_order_of_the_document() {
    let handler =
        handler(&["GET /x | x | List loans", "GET /y | y | List loans", "GET /z | z | List loans"]);
    assert_eq!(names(&handler, "loans", 2), ["x", "y"]);
}

#[test]
fn nothing_is_found_for_words_that_match_nothing() {
    let library = handler(LIBRARY);
    for query in ["", "  ", "?!", "the of", "xylophone"] {
        assert_eq!(names(&library, query, 5), [""; 0], "for {query:?}");
    }
    assert_eq!(names(&library, "getBook", 0), [""; 0]);
}

#[test]
fn a_huge_query_is_read_by_its_start() {
    let query = format!("Delete the book 12. {}", "Überlänge ".repeat(500_000));
    assert_first(LIBRARY, &[(&query, "deleteBook")]);
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_query_gives_distinct_hits_within_the_limit(
        query in r#"(book|reviews|GET|/books|list|a|of|turn|off|[ ,.?"'“/{}]|\PC){0,30}"#,
        limit in 0..8_usize,
    ) {
        static HANDLER: LazyLock<OpenApiHandler> = LazyLock::new(|| handler(LIBRARY));
        let hits = names(&HANDLER, &query, limit);
        prop_assert!(hits.len() <= limit);
        prop_assert_eq!(hits.iter().collect::<HashSet<_>>().len(), hits.len());
    }
}

#[test]
fn a_get_that_says_it_writes_is_no_listing() {
    let operations = [
        "GET /#CreateCluster | CreateCluster | Creates a cluster",
        "GET /#DescribeClusters | DescribeClusters | Returns information about provisioned clusters",
    ];
    assert_first(
        &operations,
        &[("list clusters", "DescribeClusters"), ("add a cluster", "CreateCluster")],
    );
}

#[test]
fn a_query_that_is_a_name_but_for_its_verb_finds_it() {
    let actions = [
        ("CreateDBInstance", "Creates a DB instance."),
        ("DescribeReservedDBInstances", "Lists reserved DB instances."),
        ("DescribeDBInstances", "Describes what is provisioned. This supports pagination."),
    ];
    let line =
        |(name, text), method| format!("{method} /#Action={name} | {method}_{name} | {text}");
    let lines = actions.map(|action| ["GET", "POST"].map(|method| line(action, method)));
    let lines: Vec<_> = lines.iter().flatten().map(String::as_str).collect();
    assert_first(
        &lines,
        &[("list db instances", "GET_DescribeDBInstances"), ("add a db", "GET_CreateDBInstance")],
    );
}

#[test]
fn a_match_leads_to_the_other_operations_on_its_path() {
    let handler = handler(&[
        "POST /documents | a | Create a document, such as a runbook",
        "GET /documents/{id} | b | Get a document",
        "GET /patches/groups/states | c | List the states of patch groups",
        "GET /windows/tasks/targets | d | List the targets of tasks",
    ]);
    assert_eq!(names(&handler, "runbook", 5), ["a", "b"]);
}

#[test]
fn every_part_of_a_large_api_is_indexed_in_its_place() {
    let line = |n| format!("GET /kind{n}x | read{n} | Get the kind{n}x");
    let lines: Vec<_> = (0..2000).map(line).collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    assert_first(
        &lines,
        &[("get kind0x", "read0"), ("get kind256x", "read256"), ("get kind1999x", "read1999")],
    );
}
