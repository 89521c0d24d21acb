//! The pages of a `_pages` call, as progress notifications.

use std::pin::pin;

use rmcp::{
    RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
    service::RequestContext,
};
use tokio::sync::mpsc;
use turbomcp_openapi::CallContext;

/// The pages that a call has read and that its client has not yet heard of.
pub struct Progress {
    token: ProgressToken,
    pages: mpsc::UnboundedReceiver<(u32, u32)>,
}

impl Progress {
    /// Listens to `call`, if the client asked for progress.
    pub fn listen(
        call: CallContext,
        context: &RequestContext<RoleServer>,
    ) -> (CallContext, Option<Self>) {
        let Some(token) = context.meta.get_progress_token() else { return (call, None) };
        let (sender, pages) = mpsc::unbounded_channel();
        let call = call.with_progress(move |read, asked| {
            // A client that has gone needs no news.
            let _ = sender.send((read, asked));
        });
        (call, Some(Self { token, pages }))
    }

    /// Runs `call`, and reports each of its pages before it gives the result.
    pub async fn report_during<T>(
        mut self,
        call: impl Future<Output = T>,
        context: &RequestContext<RoleServer>,
    ) -> T {
        let mut call = pin!(call);
        let result = loop {
            tokio::select! {
                Some(page) = self.pages.recv() => self.report(page, context).await,
                result = &mut call => break result,
            }
        };
        while let Ok(page) = self.pages.try_recv() {
            self.report(page, context).await;
        }
        result
    }

    async fn report(&self, (read, asked): (u32, u32), context: &RequestContext<RoleServer>) {
        let note = ProgressNotificationParam::new(self.token.clone(), read.into())
            .with_total(asked.into())
            .with_message(format!("read page {read} of at most {asked}"));
        if let Err(error) = context.peer.notify_progress(note).await {
            tracing::debug!("progress was not delivered: {error}");
        }
    }
}
