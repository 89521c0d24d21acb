//! Path keys: their placeholders, the query that some hold, and matching a path against them.

/// Text with `{placeholders}`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Template {
    parts: Vec<Part>,
}

#[derive(Debug, Clone)]
enum Part {
    Text(String),
    Placeholder(String),
}

/// A key of `paths`. Real ones hold more than a path: `/files?alt=media#upload`.
#[derive(Debug, Clone, Default)]
pub(crate) struct PathKey {
    pub path: Template,
    /// Pairs that every request carries. A bare `?uploads` has no value.
    pub query: Vec<(String, Option<Template>)>,
    /// Keeps apart operations that share a path. It is never sent.
    pub fragment: Option<String>,
    /// Placeholders that span segments, written `{+name}`, `{name+}`, `{*name}` or `{name*}`.
    pub greedy: Vec<String>,
}

impl PathKey {
    /// Reads a key, given the names of the path and query parameters that are declared for it.
    pub fn parse(written: &str, in_path: &[&str], in_query: &[&str]) -> Self {
        let mut key = Self::default();
        // An RFC 6570 query expression only repeats what the parameters say.
        let written = written.split("{?").next().unwrap_or(written).trim();
        let (written, fragment) = split(written, '#');
        let (path, query) = split(written, '?');
        key.fragment = fragment.map(str::to_owned);
        key.path = key.template(&with_braces(path, in_path), in_path);
        for pair in query.into_iter().flat_map(|query| query.split('&')) {
            let (name, value) = split(pair, '=');
            let is_blank = value.is_some_and(|value| value.is_empty() || value.starts_with('{'));
            if name.is_empty() || name.starts_with('{') || (is_blank && in_query.contains(&name)) {
                continue;
            }
            let value = value.map(|value| key.template(value, in_path));
            key.query.push((name.to_owned(), value));
        }
        key
    }

    /// Reads a key without its parameters, so any `:name` segment is taken for one.
    pub fn parse_alone(written: &str) -> Self {
        let colons: Vec<_> =
            written.split(['/', '?', '#']).filter_map(|s| s.strip_prefix(':')).collect();
        Self::parse(written, &colons, &[])
    }

    fn template(&mut self, mut rest: &str, declared: &[&str]) -> Template {
        let mut parts = Vec::new();
        while let Some((text, after)) = rest.split_once('{')
            && let Some((inner, after)) = after.split_once('}')
        {
            // RFC 6570's `{.name}` and `{/name}` put their operator before the value.
            let (operator, name) = match inner.split_at_checked(1) {
                _ if declared.contains(&inner) => ("", inner),
                Some((operator @ ("." | "/"), name)) => (operator, bare_name(name)),
                _ => ("", bare_name(inner)),
            };
            if inner.contains(['+', '*']) {
                self.greedy.push(name.to_owned());
            }
            parts.push(Part::Text([text, operator].concat()));
            parts.push(Part::Placeholder(name.to_owned()));
            rest = after;
        }
        parts.push(Part::Text(rest.to_owned()));
        parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
        Template { parts }
    }

    /// The names of the placeholders in the path and in the query.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let in_query = self.query.iter().filter_map(|(_, value)| value.as_ref());
        std::iter::once(&self.path).chain(in_query).flat_map(Template::placeholders)
    }
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// A placeholder's name without what routers add to it: `{+id}`, `{id:[0-9]+}`, `{name=a/*}`.
fn bare_name(inner: &str) -> &str {
    inner.split([':', '=']).next().unwrap_or(inner).trim_matches(['+', '*', ' '])
}

/// The path with its leading slash, and with each `:name` segment as `{name}`. In a path that has
/// braces, one that is not declared is text, such as a custom verb.
fn with_braces(path: &str, declared: &[&str]) -> String {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let has_braces = path.contains('{');
    let segments = path.strip_prefix('/').unwrap_or(path).split('/');
    segments.fold(String::new(), |path, segment| match segment.strip_prefix(':') {
        Some(name) if declared.contains(&name) || !has_braces && is_name(name) => {
            path + "/{" + name + "}"
        }
        _ => path + "/" + segment,
    })
}

impl Template {
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Placeholder(name) => Some(name.as_str()),
            Part::Text(_) => None,
        })
    }

    /// Writes the template, with `text` for each piece of text and `value` for each placeholder.
    pub fn write(
        &self,
        text: impl Fn(&str) -> String,
        mut value: impl FnMut(&str) -> String,
    ) -> String {
        let write = |part: &Part| match part {
            Part::Text(piece) => text(piece),
            Part::Placeholder(name) => value(name),
        };
        self.parts.iter().map(write).collect()
    }

    /// The template with each piece of text rewritten.
    pub fn map_text(&self, rewrite: impl Fn(&str) -> String) -> Self {
        let map = |part: &Part| match part {
            Part::Text(text) => Part::Text(rewrite(text)),
            placeholder => placeholder.clone(),
        };
        Self { parts: self.parts.iter().map(map).collect() }
    }

    /// The template with text in place of each placeholder that `value` has one for.
    pub fn fill(&self, value: impl Fn(&str) -> Option<String>) -> Self {
        let fill = |part: &Part| match part {
            Part::Placeholder(name) => value(name).map_or_else(|| part.clone(), Part::Text),
            text => text.clone(),
        };
        Self { parts: self.parts.iter().map(fill).collect() }
    }

    /// Orders templates that match one path, the most concrete first: segment by segment, plain
    /// text comes before text with a placeholder, and that before a placeholder alone.
    pub fn specificity(&self) -> Vec<u8> {
        let marked = self.write(str::to_owned, |_| "\0".to_owned());
        let rank = |segment: &str| u8::from(segment.contains('\0')) + u8::from(segment == "\0");
        // A template that ends sooner must span segments, which makes it the loosest.
        marked.split('/').map(rank).chain([u8::MAX]).collect()
    }

    /// Each placeholder with its value, if `path` matches. A value is never empty, holds a slash
    /// only where `spans` allows, and is as long as it can be.
    pub fn captures<'p>(
        &self,
        path: &'p str,
        spans: impl Fn(&str) -> bool,
    ) -> Option<Vec<(&str, &'p str)>> {
        if matches!(self.parts.first(), Some(Part::Text(text)) if !path.starts_with(text))
            || matches!(self.parts.last(), Some(Part::Text(text)) if !path.ends_with(text))
        {
            return None;
        }
        let tails = self.tails(path, &spans);
        let mut captured = Vec::new();
        let mut start = 0;
        for (part, fits) in self.parts.iter().zip(tails.iter().skip(1)) {
            let rest = path.get(start..)?;
            let length = match part {
                Part::Text(text) => rest.starts_with(text).then_some(text.len())?,
                Part::Placeholder(name) => {
                    let most = rest.find('/').filter(|_| !spans(name)).unwrap_or(rest.len());
                    let length = (1..=most).rfind(|n| fits.get(start + n) == Some(&true))?;
                    captured.push((name.as_str(), rest.get(..length)?));
                    length
                }
            };
            start += length;
        }
        (start == path.len()).then_some(captured)
    }

    /// For each part and each offset, whether the parts from there on match the path from there
    /// on. Backtracking would do the same in time exponential in the placeholders.
    fn tails(&self, path: &str, spans: impl Fn(&str) -> bool) -> Vec<Vec<bool>> {
        let mut tails = vec![(0..=path.len()).map(|at| at == path.len()).collect::<Vec<_>>()];
        for part in self.parts.iter().rev() {
            let next = |at: usize| tails.last().and_then(|fits| fits.get(at)) == Some(&true);
            let mut fits = vec![false; path.len() + 1];
            let mut goes_on = false;
            for (at, fit) in fits.iter_mut().enumerate().rev() {
                let rest = path.as_bytes().get(at..).unwrap_or_default();
                goes_on = match part {
                    Part::Text(text) => rest.starts_with(text.as_bytes()) && next(at + text.len()),
                    Part::Placeholder(name) => {
                        rest.first().is_some_and(|&byte| byte != b'/' || spans(name))
                            && (goes_on || next(at + 1))
                    }
                };
                *fit = goes_on && path.is_char_boundary(at);
            }
            tails.push(fits);
        }
        tails.reverse();
        tails
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn captures(template: &str, path: &str) -> Option<Vec<String>> {
        let key = PathKey::parse(template, &[], &[]);
        let spans = |name: &str| key.greedy.iter().any(|greedy| greedy == name);
        let captured = key.path.captures(path, spans)?;
        Some(captured.into_iter().map(|(name, value)| format!("{name}={value}")).collect())
    }

    #[test]
    fn text_around_placeholders_splits_a_segment() {
        assert_eq!(captures("/f/{n}.{ext}", "/f/é.b.json").unwrap(), ["n=é.b", "ext=json"]);
        assert_eq!(captures("/f/{id}:run", "/f/7:run").unwrap(), ["id=7"]);
    }

    #[test]
    fn a_value_is_one_whole_segment_unless_greedy() {
        assert_eq!(captures("/f/{id}", "/f/a/b"), None);
        assert_eq!(captures("/f/{id}", "/f/"), None);
        assert_eq!(captures("/f/{+id}/x", "/f/a/b/x").unwrap(), ["id=a/b"]);
    }

    #[test]
    fn many_placeholders_do_not_backtrack() {
        let template = format!("/{}/{{z}}", "{p}a".repeat(40));
        assert_eq!(captures(&template, &format!("/{}", "a".repeat(2000))), None);
    }
}
