//! Sends a prepared call, and reads the further pages that it asks for.

use http::Method;
use url::Url;

use super::{
    ApiResponse, PreparedCall,
    pages::{List, Pager, Unread},
    render::Form,
};
use crate::{
    CallError, blocking,
    request::Request,
    upstream::{Call, Deadline, Reservation, Response},
};

/// One response for all pages. They share the timeout.
pub(super) async fn execute(
    call: PreparedCall,
    reservation: &Reservation,
) -> Result<ApiResponse, CallError> {
    let deadline = Deadline::after(call.target.service.settings.timeout).less(call.waited);
    let first = call.send(call.request.url.clone(), deadline, reservation).await?;
    if call.form == Form::Resource || first.status.as_u16() >= 400 {
        return Ok(first.into());
    }
    let asked = call.controls.pages;
    let progress = call.context.progress.as_ref().filter(|_| asked > 1);
    let list = List::of(&call, asked);
    let bytes = first.body.len();
    let (mut onward, mut pager) = blocking::run(bytes, move || Pager::start(list, first)).await;
    let unread = loop {
        progress.inspect(|report| report(pager.read(), asked));
        let url = match onward {
            Ok(url) => url,
            Err(unread) => break unread,
        };
        if call.reaches_withheld(&call.request.method, &url) {
            break Unread::withheld();
        }
        match call.send(url.clone(), deadline, reservation).await {
            Ok(page) => {
                let bytes = page.body.len() + pager.bytes();
                let add = move || (pager.add(url, page), pager);
                (onward, pager) = blocking::run(bytes, add).await;
            }
            Err(failure) => break Unread::failed(url, &failure.message),
        }
    };
    Ok(blocking::run(pager.bytes(), move || pager.finish(unread)).await)
}

impl PreparedCall {
    async fn send(
        &self,
        url: Url,
        deadline: Deadline,
        reservation: &Reservation,
    ) -> Result<Response, CallError> {
        let Request { method, headers, body, .. } = &self.request;
        let (method, headers, body) = (method.clone(), headers.clone(), body.clone());
        let service = &self.target.service;
        let call = Call {
            request: Request { method, url, headers, body },
            effect: self.effect(),
            security: self.operation().security(),
            own_credentials: self.context.credentials.get(&service.prefix),
            traceparent: self.context.traceparent(),
            withholds: &|method, url| self.reaches_withheld(method, url),
            deadline,
            reservation,
        };
        service.upstream.send(call).await
    }

    fn reaches_withheld(&self, method: &Method, url: &Url) -> bool {
        let catalog = &self.target.service.catalog;
        self.target.base().is_ok_and(|base| catalog.withheld_at(method, url, base).is_some())
    }
}
