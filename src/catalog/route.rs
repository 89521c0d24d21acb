//! Route rules: which operations are exposed, as what, and with which effect.

use std::{cell::OnceCell, cmp::Reverse};

use regex::Regex;

use super::{Effect, McpType, Paging, Roles};
use crate::{
    Result,
    api::{Api, Operation},
};

/// Says what the operations that match its methods, pattern and names become, what they do, and
/// what is shown of their replies. The default rule matches all and says nothing.
///
/// ```
/// use turbomcp_openapi::RouteRule;
///
/// let rule = RouteRule::default().operations(["listTickets"]);
/// let rule = rule.listed(true).fields(["id", "title"]).redact(["customer.ssn"]);
/// ```
#[derive(Debug, Clone, Default)]
pub struct RouteRule {
    pub(super) becomes: Option<Becomes>,
    pub(super) effect: Option<Effect>,
    pub(super) paging: Option<Paging>,
    pub(super) listed: Option<bool>,
    pub(super) fields: Option<Vec<String>>,
    pub(super) redact: Vec<String>,
    pub(super) roles: Vec<Roles>,
    pub(super) methods: Vec<String>,
    pub(super) pattern: Option<Regex>,
    pub(super) operations: Option<Vec<String>>,
    priority: i32,
}

/// What a rule makes of an operation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Becomes {
    Type(McpType),
    Internal,
}

impl RouteRule {
    /// A rule that matches every operation, at priority 0.
    pub fn new(mcp_type: McpType) -> Self {
        Self { becomes: Some(Becomes::Type(mcp_type)), ..Self::default() }
    }

    /// Like [`new`](Self::new), for operations that no client sees or reaches. Only a tool can call
    /// them, through [`ToolCall::with_internal_operations`](crate::ToolCall::with_internal_operations).
    pub fn internal() -> Self {
        Self { becomes: Some(Becomes::Internal), ..Self::default() }
    }

    /// Like [`new`](Self::new), for a rule that gives only an effect.
    pub fn for_effect(effect: Effect) -> Self {
        Self::default().effect(effect)
    }

    /// Like [`new`](Self::new), for a rule that says only how lists are paged.
    pub fn for_paging(paging: Paging) -> Self {
        Self::default().paging(paging)
    }

    /// Gives this effect too, whatever the method and the name suggest.
    #[must_use]
    pub fn effect(mut self, effect: Effect) -> Self {
        self.effect = Some(effect);
        self
    }

    /// Says how lists are paged too, in place of the built-in rules.
    #[must_use]
    pub fn paging(mut self, paging: Paging) -> Self {
        self.paging = Some(paging);
        self
    }

    /// Says whether the operations stay tools of their own in search mode.
    #[must_use]
    pub fn listed(mut self, is_listed: bool) -> Self {
        self.listed = Some(is_listed);
        self
    }

    /// Sets what a tool's result shows, marked brief, unless the call gives `_fields`. The paths
    /// are as in `_fields`, without indexes or ranges.
    #[must_use]
    pub fn fields(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.fields = Some(paths.into_iter().map(Into::into).collect());
        self
    }

    /// Masks these paths, at any depth, in each response of every operation on the same URL path,
    /// before anything else sees it. A successful response that is not JSON is withheld.
    #[must_use]
    pub fn redact(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.redact.extend(paths.into_iter().map(Into::into));
        self
    }

    /// Restricts the operations to [callers](crate::OpenApiHandler::for_roles) who have one of these
    /// roles. Where several lists apply, each must be met.
    #[must_use]
    pub fn roles(mut self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.roles.push(Roles::new(roles));
        self
    }

    /// Matches only these operations: by `operationId`, or by the name that they have before any
    /// edit, with or without the API's prefix.
    #[must_use]
    pub fn operations(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.operations = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Matches only these methods, in any case.
    #[must_use]
    pub fn methods(mut self, methods: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.methods = methods.into_iter().map(Into::into).collect();
        self
    }

    /// Matches only paths in which this regular expression is found: in the path as the document
    /// writes it, or with each integer parameter written as a number. So `/users/\d+` matches
    /// `/users/{id}` when `id` is an integer. The braces of a placeholder need no escape.
    ///
    /// # Errors
    ///
    /// [`InvalidPattern`](crate::OpenApiError::InvalidPattern) if it is no regular expression.
    pub fn pattern(mut self, pattern: &str) -> Result<Self> {
        self.pattern = Some(path_pattern(pattern)?);
        Ok(self)
    }

    /// Sets the priority. The highest wins.
    #[must_use]
    pub fn priority(mut self, priority: i32) -> Self {
        self.priority = priority;
        self
    }

    /// Whether it hides operations or fields, or says what they do.
    pub(super) fn restricts(&self) -> bool {
        matches!(self.becomes, Some(Becomes::Type(McpType::Skip) | Becomes::Internal))
            || self.effect.is_some()
            || !self.redact.is_empty()
            || !self.roles.is_empty()
    }

    pub(super) fn matches(&self, route: &Route) -> bool {
        let method = route.operation.method.as_str();
        (self.methods.is_empty() || self.methods.iter().any(|m| m.eq_ignore_ascii_case(method)))
            && self.operations.as_ref().is_none_or(|all| all.iter().any(|it| route.is_named(it)))
            && self.pattern.as_ref().is_none_or(|pattern| route.matches(pattern))
    }
}

/// A set of [`RouteRule`]s.
///
/// The highest priority wins. At equal priority a rule that names operations wins, then one with a
/// pattern, and then the rule added first. With no rule that matches, GET is a resource and any
/// other method a tool. Each setting is decided among the rules that give it, but `redact` and
/// `roles` add up.
///
/// ```
/// use turbomcp_openapi::{McpType, RouteMapping, RouteRule};
///
/// let mapping = RouteMapping::new()
///     .map_method("GET", McpType::Resource)
///     .map_pattern(r"/admin/.*", McpType::Skip)?
///     .map_rule(["GET"], r"/api/search.*", McpType::Tool, 10)?
///     .add_rule(RouteRule::new(McpType::Tool).methods(["PUT"]).pattern(r"/users/\d+")?.priority(100));
/// # Ok::<(), turbomcp_openapi::OpenApiError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct RouteMapping {
    /// The strongest first.
    pub(super) rules: Vec<RouteRule>,
}

impl RouteMapping {
    /// A mapping without rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rule.
    #[must_use]
    pub fn add_rule(mut self, rule: RouteRule) -> Self {
        self.rules.push(rule);
        self.rules.sort_by_key(|rule| {
            Reverse((rule.priority, rule.operations.is_some(), rule.pattern.is_some()))
        });
        self
    }

    /// Adds a rule for one method.
    #[must_use]
    pub fn map_method(self, method: &str, mcp_type: McpType) -> Self {
        self.add_rule(RouteRule::new(mcp_type).methods([method]))
    }

    /// Adds a rule for the paths that match a [pattern](RouteRule::pattern).
    ///
    /// # Errors
    ///
    /// [`InvalidPattern`](crate::OpenApiError::InvalidPattern) if it is no regular expression.
    pub fn map_pattern(self, pattern: &str, mcp_type: McpType) -> Result<Self> {
        Ok(self.add_rule(RouteRule::new(mcp_type).pattern(pattern)?))
    }

    /// Adds a rule with methods, a [pattern](RouteRule::pattern) and a priority.
    ///
    /// # Errors
    ///
    /// [`InvalidPattern`](crate::OpenApiError::InvalidPattern) if it is no regular expression.
    pub fn map_rule(
        self,
        methods: impl IntoIterator<Item = impl Into<String>>,
        pattern: &str,
        mcp_type: McpType,
        priority: i32,
    ) -> Result<Self> {
        let rule = RouteRule::new(mcp_type).methods(methods).pattern(pattern)?;
        Ok(self.add_rule(rule.priority(priority)))
    }

    /// A setting from the strongest rule that matches and gives it.
    pub(super) fn decide<'a, T>(
        &'a self,
        route: &Route,
        setting: impl Fn(&'a RouteRule) -> Option<T>,
    ) -> Option<T> {
        self.rules.iter().find_map(|rule| setting(rule).filter(|_| rule.matches(route)))
    }

    pub(super) fn roles<'a>(&'a self, route: &'a Route) -> impl Iterator<Item = &'a Roles> {
        self.rules.iter().flat_map(|rule| rule.roles.iter().filter(|_| rule.matches(route)))
    }
}

/// `{id}` is no valid repetition, so in a pasted path it can only mean itself.
pub(super) fn path_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    Regex::new(pattern).or_else(|error| {
        let placeholder = Regex::new(r"\\?\{([[:alpha:]_][\w-]*)\\?\}")?;
        Regex::new(&placeholder.replace_all(pattern, r"\{$1\}")).map_err(|_| error)
    })
}

/// Parsed alone first, so that a stray bracket cannot free it from its anchors.
pub(crate) fn whole_path_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    Regex::new(&format!(r"\A(?:{})\z", path_pattern(pattern)?))
}

pub(crate) fn matches_any_path(api: &Api, pattern: &Regex) -> bool {
    api.operations.iter().any(|operation| Route::new(api, operation).matches(pattern))
}

/// An operation as rules and filters see it.
pub(super) struct Route<'a> {
    api: &'a Api,
    pub operation: &'a Operation,
    pub names: [Option<&'a str>; 3],
    with_numbers: OnceCell<String>,
}

impl<'a> Route<'a> {
    pub fn new(api: &'a Api, operation: &'a Operation) -> Self {
        Self { api, operation, names: [None; 3], with_numbers: OnceCell::new() }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.contains(&Some(name))
    }

    pub fn matches(&self, pattern: &Regex) -> bool {
        let path = &self.operation.path;
        let with_numbers = || {
            let number = |path: String, name: &String| path.replace(&format!("{{{name}}}"), "1");
            self.operation.integer_placeholders(self.api).iter().fold(path.clone(), number)
        };
        pattern.is_match(path)
            || (path.contains('{') && pattern.is_match(self.with_numbers.get_or_init(with_numbers)))
    }
}
