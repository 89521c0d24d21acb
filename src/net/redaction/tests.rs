use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;

fn hidden(secret: &str, text: &str) -> String {
    Secrets::new([secret]).hide_text(text.to_owned())
}

#[test]
fn a_secret_is_found_however_its_punctuation_is_escaped() {
    for echo in [
        "a/b+key9=&é",
        "a%2Fb%2Bkey9%3D%26%C3%A9",
        "a/b%2bkey9%3d%26%c3%a9",
        "a%252Fb%252Bkey9%253D%2526%25C3%25A9",
        r"a\/b\u002Bkey9=\u0026\u00e9",
        "a&#x2F;b&#43;key9&#061;&amp;&#233;",
    ] {
        assert_eq!(hidden("a/b+key9=&é", &format!("<{echo}>")), "<REDACTED_BY_TURBOMCP>", "{echo}");
    }
    assert_eq!(
        hidden("пароль", r"x \u043f\u0430\u0440\u043e\u043b\u044c"),
        "x REDACTED_BY_TURBOMCP"
    );
    assert_eq!(
        hidden("ab%25cdef", "ab%25cdef ab%2525cdef"),
        "REDACTED_BY_TURBOMCP REDACTED_BY_TURBOMCP"
    );
}

#[test]
fn a_secret_is_found_at_any_offset_inside_base64() {
    for prefix in ["", "k", "k=", "key"] {
        for engine in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let echo = hidden("s3cret???>>>", &engine.encode(format!("{prefix}s3cret???>>>;")));
            assert!(echo.contains(MASK) && echo.len() <= MASK.len() + 9, "{echo}");
        }
    }
}

#[test]
fn a_secret_is_found_in_utf16() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let encode = |text: &str| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        let masked = Secrets::new(["s3cret-value"]).hide(&encode(r#"["s3cret-value"]"#));
        assert_eq!(masked, Some(encode(r#"["REDACTED_BY_TURBOMCP"]"#)));
    }
}

#[test]
fn a_secret_is_found_when_its_letters_are_escaped_or_its_escapes_are() {
    for echo in [
        "%6b%65%79%2f%39%2b%20%c3%a9",
        "%256B%2565y%25%32%46%39%252B+%E9",
        r"\u006b\u0065\u0079\u002f\u0039\u002b\u0020\u00E9",
        r"\x6bey\\\\\\\/9+ \xc3\xa9",
        "&#107;&#x65&#X0079;&sol;9&plus; &eacute;",
        r"key\u0026#47;9&amp;plus; \u0026amp;eacute;",
        "key%26%2347%3B9%5Cu002b%2B%5C%5Cu00e9",
        "key%5C%2F9+ é",
        "6b65792f392b20c3a9",
        "6B65792F392B20C3A9",
    ] {
        assert_eq!(hidden("key/9+ é", &format!("<{echo}>")), "<REDACTED_BY_TURBOMCP>", "{echo}");
    }
    assert_eq!(hidden("\"quoted\"", r#"<\"quoted\">"#), "<REDACTED_BY_TURBOMCP>");
    assert_eq!(hidden("smile😀ÿ", r"<smile\\ud83d\\ude00&yuml;>"), "<REDACTED_BY_TURBOMCP>");
}

#[test]
fn a_secret_is_found_across_line_breaks() {
    let encoded = BASE64_STANDARD.encode("<<<s3cret-value-1>>>>");
    for line_break in ["\n", "\r\n", "\n    ", r"\r\n", "%0A", "&#13;\n"] {
        for at in 4..22 {
            let (first, second) = encoded.split_at(at);
            let shown = hidden("s3cret-value-1", &format!("{first}{line_break}{second}"));
            assert_eq!(shown.replace(line_break, ""), "PDw8REDACTED_BY_TURBOMCPE+Pj4+", "{at}");
        }
    }
    assert_eq!(hidden("s3cret-value", "s3cret-value\n  next"), "REDACTED_BY_TURBOMCP\n  next");
}

#[test]
fn a_secret_is_found_in_utf16_when_it_is_escaped_or_not_ascii() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let encode = |text: &str| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        for echo in [r"a\/b\u002Bcé", "a/b+cé", "a%2Fb+c%C3%A9"] {
            let masked = Secrets::new(["a/b+cé"]).hide(&encode(&format!("\u{feff}<{echo}>")));
            assert_eq!(masked, Some(encode("\u{feff}<REDACTED_BY_TURBOMCP>")), "{echo}");
        }
    }
}

/// A search that runs out of steps masks the rest, so finding nothing shows that it had enough.
#[test]
fn near_matches_take_two_steps_a_byte_however_many_secrets_begin_alike() {
    let secrets: Vec<_> = (100..164).map(|n| format!("acme-production-{n}")).collect();
    let finder = Secrets::new(secrets.iter().map(String::as_str).chain(["null-x!", "name-y!"])).0;
    for item in ["acme-production-19\n", "acme%2Dproduction%2D1", r#"{"name":null}"#, r"\\%&+"] {
        let text = item.repeat(1000);
        assert!(finder.find_within(text.as_bytes(), 2 * text.len()).is_empty(), "{item}");
    }
}

#[test]
fn the_pieces_of_a_credential_are_secrets_too() {
    assert_eq!(hidden("token abcd1234\n", "bad abcd1234"), "bad REDACTED_BY_TURBOMCP");
    assert_eq!(hidden("alice:hunter22", "alice, hunter22"), "alice, REDACTED_BY_TURBOMCP");
    assert_eq!(
        hidden("Basic YWxpY2U6aHVudGVyMjI=", "alice, hunter22"),
        "alice, REDACTED_BY_TURBOMCP"
    );
    assert_eq!(hidden("sk_test_1234:", "key sk_test_1234"), "key REDACTED_BY_TURBOMCP");
    assert_eq!(hidden("correct horse staple", "<correct horse staple>"), "<REDACTED_BY_TURBOMCP>");
    assert_eq!(hidden("u:p", "Basic dTpw"), "Basic REDACTED_BY_TURBOMCP");
}

#[test]
fn the_secret_parameters_of_a_credential_are_secrets_too() {
    for (secret, token) in [
        ("Token token=abcdef1234567890abcd", "abcdef1234567890abcd"),
        (r#"Token email="someone@example.com", token="abcdef123456""#, "abcdef123456"),
        ("OAuth2 realm=production,sig = abcdef1234567890abc=", "abcdef1234567890abc="),
        ("key=abcdef1234567890:abcd", "abcdef1234567890:abcd"),
    ] {
        let shown = hidden(secret, &format!("<{token}> someone@example.com production"));
        assert_eq!(shown, "<REDACTED_BY_TURBOMCP> someone@example.com production", "{secret}");
    }
}

#[test]
fn a_short_secret_does_not_wreck_a_reply() {
    assert_eq!(hidden("1", r#"{"id":1,"a":"1"}"#), r#"{"id":1,"a":"1"}"#);
    assert_eq!(hidden("test", r"latest test_id test%20test\ntest"), {
        r"latest test_id REDACTED_BY_TURBOMCP%20REDACTED_BY_TURBOMCP\nREDACTED_BY_TURBOMCP"
    });
    assert_eq!(Secrets::new(["true"]).hide(br#"{"ok":true}"#), None);
}

#[test]
fn json_stays_json() {
    assert_eq!(
        hidden("12345678", r#"{"pin": -912345678.5}"#),
        r#"{"pin": "REDACTED_BY_TURBOMCP"}"#
    );
    assert_eq!(hidden("nabcdefgh", r#"["\nabcdefgh"]"#), r#"["REDACTED_BY_TURBOMCP"]"#);
    assert_eq!(
        hidden(r#"abcd","efgh"#, r#"["abcd","efgh"]"#),
        r#"["REDACTED_BY_TURBOMCP","REDACTED_BY_TURBOMCP"]"#
    );
}

#[test]
fn overlapping_secrets_leave_no_rest() {
    let secrets = Secrets::new(["abcdefgh", "abcdefgh-1234", "1234-wxyz"]);
    assert_eq!(secrets.hide_text("<abcdefgh-1234-wxyz>".into()), "<REDACTED_BY_TURBOMCP>");
}

#[test]
fn a_text_built_to_be_slow_to_search_is_masked_instead() {
    let (secret, text) = ("a".repeat(2000) + "b", "start ".to_owned() + &"a".repeat(20_000));
    let shown = hidden(&secret, &text);
    assert!(shown.starts_with("start ") && shown.ends_with(MASK) && shown.len() < 1000);

    let many_echoes = "s3cret/value+long ".repeat(10_000) + "end";
    assert!(hidden("s3cret/value+long", &many_echoes).ends_with("REDACTED_BY_TURBOMCP end"));
}

#[test]
fn a_replaced_token_is_still_hidden_and_memory_is_bounded() {
    let known = KnownSecrets::new(["configured"]);
    (100..200).for_each(|n| drop(known.including([format!("token-{n}").as_str()])));
    let text = known.including([]).hide_text("configured token-100 token-198 token-199".into());
    assert_eq!(text, "REDACTED_BY_TURBOMCP token-100 REDACTED_BY_TURBOMCP REDACTED_BY_TURBOMCP");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_echo_in_json_is_hidden_and_the_json_parses(
        secret in "[!-~é😀]{8,24}",
        around in "[ -~\n]{0,6}",
    ) {
        let encoded = utf8_percent_encode(&secret, NON_ALPHANUMERIC).to_string();
        let echoes = [&secret, &encoded, &json!(secret).to_string()];
        let reply = json!(echoes.map(|echo| format!("{around}{echo}{around}")));
        let shown: Value = serde_json::from_str(&hidden(&secret, &reply.to_string())).unwrap();
        for echo in shown.as_array().unwrap().iter().map(|echo| echo.as_str().unwrap()) {
            prop_assert!(echo.contains(MASK) && !echo.contains(&secret), "{echo}");
        }
    }
}
