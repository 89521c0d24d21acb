//! Finds a service's signing name, and its endpoint in a region.

use url::Url;

use crate::{
    api::{Api, Place, server},
    base::setting::Setting,
};

/// The endpoints that serve a whole partition, where a document lacks them or their region: the
/// service, the host, and the region that it is signed for.
const GLOBAL: &[(&str, &str, &str)] = &[
    ("account", "account.us-east-1.amazonaws.com", "us-east-1"),
    ("account", "account.cn-northwest-1.amazonaws.com.cn", "cn-northwest-1"),
    ("billingconductor", "billingconductor.us-east-1.amazonaws.com", "us-east-1"),
    ("budgets", "budgets.amazonaws.com.cn", "cn-northwest-1"),
    ("ce", "ce.cn-northwest-1.amazonaws.com.cn", "cn-northwest-1"),
    ("chime", "chime.us-east-1.amazonaws.com", "us-east-1"),
    ("cloudfront", "cloudfront.cn-northwest-1.amazonaws.com.cn", "cn-northwest-1"),
    ("health", "global.health.amazonaws.com.cn", "cn-northwest-1"),
    ("iam", "iam.cn-north-1.amazonaws.com.cn", "cn-north-1"),
    ("iam", "iam.us-gov.amazonaws.com", "us-gov-west-1"),
    ("networkmanager", "networkmanager.us-west-2.amazonaws.com", "us-west-2"),
    ("networkmanager", "networkmanager.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
    ("organizations", "organizations.us-east-1.amazonaws.com", "us-east-1"),
    ("organizations", "organizations.cn-northwest-1.amazonaws.com.cn", "cn-northwest-1"),
    ("organizations", "organizations.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
    ("route53", "route53.amazonaws.com.cn", "cn-northwest-1"),
    ("route53", "route53.us-gov.amazonaws.com", "us-gov-west-1"),
    ("savingsplans", "savingsplans.amazonaws.com", "us-east-1"),
    ("shield", "shield.us-east-1.amazonaws.com", "us-east-1"),
    ("support", "support.cn-north-1.amazonaws.com.cn", "cn-north-1"),
    ("support", "support.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
];

/// A group of regions with its own accounts and keys.
#[derive(PartialEq)]
enum Partition {
    Commercial,
    China,
    GovCloud,
    /// These have domains that no document lists.
    Isolated,
}

impl Partition {
    fn of(region: &str) -> Self {
        match region {
            _ if region.starts_with("cn-") => Self::China,
            _ if region.starts_with("us-gov-") => Self::GovCloud,
            _ if region.contains("-iso") || region.starts_with("eusc-") => Self::Isolated,
            _ => Self::Commercial,
        }
    }
}

pub(super) struct Endpoint {
    pub url: Url,
    /// The region to sign for.
    pub region: String,
}

/// The name of the service, if the document was converted from one of AWS's models.
pub(super) fn service_name(api: &Api) -> Option<String> {
    let info = Place::root(&api.document).get("info")?;
    info.text("x-serviceName").filter(|_| info.texts("x-providerName") == ["amazonaws.com"])
}

/// The name that signatures must hold. `base` is a URL that replaces the document's server.
pub(super) fn signing_name(api: &Api, base: Option<&Url>) -> Option<String> {
    match service_name(api).as_deref() {
        Some("chime") => return Some("chime".to_owned()),
        Some("sso-oidc") => return Some("sso-oauth".to_owned()),
        _ => {}
    }
    let info = Place::root(&api.document).get("info");
    let stated = |key| info.as_ref()?.text(key);
    let of_host = || api.server.iter().chain(base).find_map(|url| service_at(url.domain()?));
    // API Gateway marks its schemes so, also behind a domain of one's own.
    let is_marked = api.schemes.iter().any(|scheme| scheme.is_aws);
    let of_mark = || is_marked.then(|| stated("x-serviceName").unwrap_or("execute-api".into()));
    stated("x-aws-signingName").or_else(of_host).or_else(of_mark)
}

/// The endpoint for `region`. It fails where the only one known is in another partition.
pub(super) fn find(api: &Api, region: &str) -> Result<Option<Endpoint>, String> {
    let Some(url) = documented(api, region) else { return Ok(None) };
    let (service, partition) = (service_name(api), Partition::of(region));
    let host = url.domain().unwrap_or_default();
    let mut own = GLOBAL.iter().filter(|(name, ..)| service.as_deref() == Some(name));
    if host.contains(".amazon")
        && let Some((_, host, region)) = own.find(|(.., at)| Partition::of(at) == partition)
    {
        let url = Url::parse(&format!("https://{host}")).ok();
        return Ok(url.map(|url| Endpoint { url, region: (*region).to_owned() }));
    }
    let signed_for = match host.strip_suffix(".amazonaws.com") {
        Some(labels) if !labels.contains(region) => {
            labels.rsplit('.').find(|label| is_region(label)).unwrap_or("us-east-1")
        }
        _ => region,
    };
    let is_unlisted = partition == Partition::Isolated && host.ends_with(".amazonaws.com");
    if is_unlisted || Partition::of(signed_for) != partition {
        let setting = Setting::BaseUrl;
        return Err(format!("the document has no endpoint for {region}; give it with {setting}"));
    }
    let region = signed_for.to_owned();
    Ok(Some(Endpoint { url, region }))
}

/// The document's server for `region`, over TLS if that is offered. AWS's documents list plain
/// HTTP first, and default to one region.
fn documented(api: &Api, region: &str) -> Option<Url> {
    let servers = Place::root(&api.document).list("servers");
    let in_region = |server: &Place| {
        let url = server::written(server)?.replace("{region}", region);
        server::expand(server, url, api.document.url())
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

fn is_region(label: &str) -> bool {
    label.matches('-').count() >= 2 && label.ends_with(|last: char| last.is_ascii_digit())
}

/// The label before the region, as in `ID.execute-api.eu-west-1.amazonaws.com`.
fn service_at(host: &str) -> Option<String> {
    let domains = [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"];
    let labels = domains.into_iter().find_map(|domain| host.strip_suffix(domain))?;
    labels.rsplit('.').find(|label| !is_region(label) && *label != "dualstack").map(str::to_owned)
}
