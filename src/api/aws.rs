//! Reads what a document says of an AWS service: its signing name, and its endpoint in a region.

use url::Url;

use super::{Api, Place, server};

impl Api {
    /// The name that signatures must hold. `base` is a URL that replaces the document's server.
    pub fn aws_service(&self, base: Option<&Url>) -> Option<String> {
        let info = Place::root(&self.document).get("info");
        let stated = |key| info.as_ref()?.text(key);
        let of_host = || self.server.iter().chain(base).find_map(|url| service_at(url.domain()?));
        // API Gateway marks its schemes so, also behind a domain of one's own.
        let is_marked = self.schemes.iter().any(|scheme| scheme.is_aws);
        let of_mark = || is_marked.then(|| stated("x-serviceName").unwrap_or("execute-api".into()));
        stated("x-aws-signingName").or_else(of_host).or_else(of_mark)
    }

    /// The server for `region`, over TLS if that is offered. AWS's documents list plain HTTP first,
    /// and default to one region.
    pub fn aws_endpoint(&self, region: &str) -> Option<Url> {
        let servers = Place::root(&self.document).list("servers");
        let in_region = |server: &Place| {
            let url = server::written(server)?.replace("{region}", region);
            server::expand(server, url, self.document.url())
        };
        let lists_region = |server: &&Place| {
            let variable = server.get("variables").and_then(|all| all.get("region"));
            variable.is_some_and(|it| it.texts("enum").iter().any(|listed| listed == region))
                || server::written(server).is_some_and(|url| url.contains(&format!(".{region}.")))
        };
        let chosen = in_region(servers.iter().find(lists_region).or(servers.first())?)?;
        let is_twin = |url: &Url| {
            url.scheme() == "https" && (url.host(), url.path()) == (chosen.host(), chosen.path())
        };
        let twin = servers.iter().filter_map(in_region).find(is_twin);
        Some(twin.filter(|_| chosen.scheme() != "https").unwrap_or(chosen))
    }

    /// The region that `endpoint` wants in a signature, if that cannot be `given`. A global service,
    /// such as IAM, has one endpoint for all, which lies in us-east-1.
    pub fn aws_signing_region<'a>(endpoint: &'a Url, given: &str) -> Option<&'a str> {
        let labels = endpoint.domain()?.strip_suffix(".amazonaws.com")?;
        let named = labels.rsplit('.').find(|label| is_region(label));
        (!labels.contains(given)).then(|| named.unwrap_or("us-east-1"))
    }
}

fn is_region(label: &str) -> bool {
    label.matches('-').count() >= 2 && label.ends_with(|last: char| last.is_ascii_digit())
}

/// The label before the region, as in `ID.execute-api.eu-west-1.amazonaws.com`.
fn service_at(host: &str) -> Option<String> {
    let domains = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"];
    let labels = domains.into_iter().find_map(|domain| host.strip_suffix(domain))?;
    labels.rsplit('.').find(|label| !is_region(label) && *label != "dualstack").map(str::to_owned)
}
