//! Runs `login` and `logout`, for each scheme that `--oauth-user` names.

use std::thread;

use indicatif::HumanDuration;
use turbomcp_openapi::{DeviceCode, Login, Logout, OpenApiError, SignedIn, reqwest::Url};

use super::{
    block_on,
    failure::{Failure, Result},
    settings::Source,
    terminal,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Confirm a code on any device, for a machine that has no browser
    #[arg(long)]
    device: bool,
    /// Only print the URL; do not open it
    #[arg(long)]
    no_browser: bool,
    /// Take the redirect at `http://127.0.0.1:N/callback` [default: a free port]
    #[arg(long, value_name = "N", conflicts_with = "device")]
    redirect_port: Option<u16>,
    #[command(flatten)]
    source: Source,
}

pub fn login(Args { device, no_browser, redirect_port, source }: Args) -> Result<()> {
    let show = |task: &str, url: &Url| {
        terminal::note(&format!("{task}:\n{url}"));
        if !no_browser {
            open(url.to_string());
        }
    };
    block_on(async {
        for (name, scheme, login) in logins(source).await? {
            let task = format!("to sign in to {name}, open this page");
            let show_code = |code: &DeviceCode| {
                let task = format!("{task} and enter or confirm the code {}", code.user_code);
                show(&task, &code.url);
            };
            let show_page = |url: &Url| {
                if url.query_pairs().any(|(name, value)| name == "prompt" && value == "consent") {
                    let flag = flag("--oauth-param", &scheme, "prompt=");
                    terminal::note(&format!("if the page wants an admin's approval, add {flag}"));
                }
                show(&task, url);
            };
            let outcome = match device {
                true => login.with_device(show_code).await,
                false => login.with_browser(redirect_port, show_page).await,
            };
            let signed_in = outcome.map_err(failure)?;
            terminal::print(&terminal::one_line(&format!("{name}: {}", describe(&signed_in))))?;
            terminal::note(&format!("the tokens are in {}", signed_in.file.display()));
            advise(&scheme, &signed_in);
        }
        Ok(())
    })
}

pub fn logout(source: Source) -> Result<()> {
    block_on(async {
        let mut unrevoked = Vec::new();
        for (name, _, login) in logins(source).await? {
            let advice = "to end the tokens, withdraw the client's access in your account there";
            let state = match login.logout().await.map_err(failure)? {
                Logout::NotSignedIn => "not signed in",
                Logout::Revoked => "signed out; the tokens are revoked and deleted",
                ending => {
                    if let Logout::RevocationFailed(why) = ending {
                        unrevoked.push(format!("{name}: cannot revoke: {why}; {advice}"));
                    } else {
                        terminal::warning(&format!("the server offers no revocation; {advice}"));
                    }
                    "signed out; the tokens are deleted"
                }
            };
            terminal::print(&terminal::one_line(&format!("{name}: {state}")))?;
        }
        if unrevoked.is_empty() { Ok(()) } else { Err(Failure::work(unrevoked.join("\n"))) }
    })
}

/// Says what to change if the login may end soon, or may not serve the API.
fn advise(scheme: &str, SignedIn { scopes, ends_in, .. }: &SignedIn) {
    if ends_in.is_some() {
        terminal::note(&format!(
            "for a refresh token, log in again with what the server asks for, such as {}, {} or {}",
            flag("--oauth-scope", scheme, "+offline_access"),
            flag("--oauth-param", scheme, "access_type=offline"),
            flag("--oauth-param", scheme, "token_access_type=offline"),
        ));
    }
    let is_for_sign_in =
        |scope: &String| ["openid", "offline_access", "refresh_token"].contains(&scope.as_str());
    if !scopes.is_empty() && scopes.iter().all(is_for_sign_in) {
        terminal::note(&format!(
            "the login has no scope of the API's own; if calls are refused, log in again with {}",
            flag("--oauth-scope", scheme, "+SCOPE")
        ));
    }
}

fn flag(name: &str, scheme: &str, value: &str) -> String {
    format!("{name} {}={value}", shlex::try_quote(scheme).unwrap_or_default())
}

/// Such as `signed in as ada, with the scopes read write`.
pub fn describe(SignedIn { user, scopes, ends_in, .. }: &SignedIn) -> String {
    let mut text = "signed in".to_owned();
    text.extend(user.iter().map(|user| format!(" as {user}")));
    if !scopes.is_empty() {
        text += &format!(", with the scopes {}", scopes.join(" "));
    }
    text.extend(ends_in.map(|left| {
        format!(", for {} more, since the server gave no refresh token", HumanDuration(left))
    }));
    text
}

/// Each login, with its name for the user and its scheme.
async fn logins(source: Source) -> Result<Vec<(String, String, Login)>> {
    let (mut logins, mut hints) = (Vec::new(), Vec::new());
    let plan = source.plan()?;
    let is_lone = plan.apis.len() == 1;
    for mut api in plan.apis {
        api.retain_login_credentials();
        let schemes = api.settings.login_schemes();
        if schemes.is_empty() && !is_lone {
            continue;
        }
        let provider = api.provider().await?;
        for scheme in schemes {
            let name = format!("{} (`{scheme}`)", provider.title());
            logins.extend(provider.login(scheme).map(|login| (name, scheme.to_owned(), login)));
        }
        let ways = provider.security_schemes().iter();
        let ways = ways.flat_map(|scheme| provider.credential_advice(&scheme.name));
        hints.extend(ways.filter(|way| way.is_login).map(|way| way.settings));
    }
    if !logins.is_empty() {
        return Ok(logins);
    }
    if hints.is_empty() {
        hints.push(
            "--oauth-user SCHEME=VAR --oauth-issuer SCHEME=URL (`check` lists schemes; if there is \
             none, SCHEME is header:Authorization)".into(),
        );
    }
    Err(Failure::usage(format!(
        "no scheme to sign in to was named; put your OAuth client's id in the variable VAR, and \
         add {}",
        hints.join(" or ")
    )))
}

fn failure(error: OpenApiError) -> Failure {
    match error {
        OpenApiError::SsrfBlocked(_) => Failure::usage(error),
        _ => Failure::work(error),
    }
}

/// On a thread, since a text browser does not return before the redirect has been answered.
fn open(url: String) {
    thread::spawn(move || {
        if webbrowser::open(&url).is_err() {
            terminal::note("no browser could be started; open the page yourself");
        }
    });
}
