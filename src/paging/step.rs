//! Makes the request for a further page, and the arguments by which a caller gets it.

use http::{HeaderValue, header::CONTENT_TYPE};
use serde_json::Value;
use url::Url;

use super::{input::Input, link, list::List};
use crate::{
    base::mark::MASK,
    reply::{
        json::Json,
        note::{SET_PAGING, Stop},
    },
    request::Request,
};

/// Arguments longer than this are not worth their place in a note.
const MAX_ARGUMENT_BYTES: usize = 2000;

/// The page to read next, or why there is none.
pub(super) type Next = Result<Step, Stop>;

pub(super) struct Step {
    pub request: Request,
    pub basis: Basis,
    /// What to add to the call to get this page.
    pub arguments: Option<Value>,
}

/// What a request for a further page rests on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    Link,
    Token,
    /// The API's counts, or its word that there is more.
    Count,
    /// Only that the page before was full.
    FullPage,
}

impl Step {
    /// To a link of the page that came from `answered`.
    pub fn by_link(list: &List, reference: &str, answered: &Url) -> Next {
        let url = link::follow(list, reference, answered).map_err(Stop::CannotFollow)?;
        let arguments = arguments(list, &url, &[]);
        Ok(Self { request: Request { url, ..list.first.clone() }, basis: Basis::Link, arguments })
    }

    /// To the first request with these values. `null` takes an input out.
    pub fn by_values(list: &List, values: &[(&Input, Json)], basis: Basis) -> Next {
        let mut request = list.first.clone();
        for (input, value) in values {
            if value.0.len() > link::MAX_BYTES {
                return cannot_follow(&format!(
                    "its token is over the limit of {} bytes",
                    link::MAX_BYTES
                ));
            } else if value.0.contains(MASK) {
                return cannot_follow(&format!("its value for `{input}` holds a secret"));
            }
            input.set(&mut request, *value);
        }
        if let Some((format, _)) = list.body().filter(|_| request.body.is_some())
            && let Ok(media_type) = HeaderValue::try_from(format.media_type.mime.as_ref())
        {
            request.headers.entry(CONTENT_TYPE).or_insert(media_type);
        }
        Ok(Self { arguments: arguments(list, &request.url, values), request, basis })
    }

    pub fn by_value(list: &List, input: &Input, json: impl ToString, basis: Basis) -> Next {
        Self::by_values(list, &[(input, Json(&json.to_string()))], basis)
    }
}

pub(super) fn doubt(why: &str) -> Next {
    Err(Stop::Doubt(why.to_owned()))
}

/// There is more, which cannot be reached.
pub(super) fn cannot_follow(why: &str) -> Next {
    Err(Stop::CannotFollow(format!("{why}. {SET_PAGING}")))
}

fn arguments(list: &List, url: &Url, values: &[(&Input, Json)]) -> Option<Value> {
    let mut all = Value::Object(link::arguments(list, url)?);
    for (input, value) in values.iter().filter(|(it, value)| it.is_in_body() || value.is_null()) {
        let mut place = &mut all;
        for name in list.argument(input) {
            place = (place.is_object() || place.is_null()).then(|| &mut place[name])?;
        }
        // A float would change a long number, and a call takes its text too.
        let json = input.typed(*value);
        let exact = serde_json::from_str(&json).ok().filter(|it: &Value| !it.is_f64());
        *place = exact.unwrap_or(json.into());
    }
    Some(all).filter(|it| ("{}".len() + 1..=MAX_ARGUMENT_BYTES).contains(&it.to_string().len()))
}
