//! Reports the pages of a `_pages` call as progress notifications.

use rmcp::{
    RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
    service::RequestContext,
};
use tokio::sync::mpsc;

use crate::CallContext;

/// The pages that a call has read and that its client has not yet heard of.
/// It is empty for a client that did not ask.
pub struct Progress(Option<(ProgressToken, mpsc::UnboundedReceiver<(u32, u32)>)>);

impl Progress {
    /// Listens to `call`, if the client asked for progress.
    pub fn listen(call: CallContext, context: &RequestContext<RoleServer>) -> (CallContext, Self) {
        let Some(token) = context.meta.get_progress_token() else { return (call, Self(None)) };
        let (sender, pages) = mpsc::unbounded_channel();
        let call = call.with_progress(move |read, asked| {
            // A client that has gone needs no news.
            let _ = sender.send((read, asked));
        });
        (call, Self(Some((token, pages))))
    }

    /// Runs `call`, and reports each of its pages before it gives the result.
    pub async fn report_during<T>(
        self,
        mut call: impl Future<Output = T> + Unpin,
        context: &RequestContext<RoleServer>,
    ) -> T {
        let Some((token, mut pages)) = self.0 else { return call.await };
        let result = loop {
            tokio::select! {
                Some(page) = pages.recv() => report(&token, page, context).await,
                result = &mut call => break result,
            }
        };
        while let Ok(page) = pages.try_recv() {
            report(&token, page, context).await;
        }
        result
    }
}

async fn report(
    token: &ProgressToken,
    (read, asked): (u32, u32),
    context: &RequestContext<RoleServer>,
) {
    let note = ProgressNotificationParam::new(token.clone(), read.into())
        .with_total(asked.into())
        .with_message(format!("read page {read} of at most {asked}"));
    if let Err(error) = Box::pin(context.peer.notify_progress(note)).await {
        tracing::debug!("progress was not delivered: {error}");
    }
}
