//! One provider's stream, from its registration to its end. The stream is the registration's scope.

use std::pin::pin;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use tavernd::api::provide_request::Kind as Said;
use tavernd::api::provide_response::Kind as Told;
use tavernd::api::{ProvideRequest, ProvideResponse, ProviderRefused};

use super::link::Link;
use super::registry::{Registration, Registry};
use crate::blocking;
use crate::error::{Code, Result};

/// Waits for the registration, and returns all that the provider is to be sent. The provider is in the catalog until
/// `incoming` ends or the returned stream is dropped.
pub async fn serve(
    registry: Arc<Registry>,
    mut incoming: impl Stream<Item = ProvideRequest> + Send + Unpin + 'static,
) -> Result<impl Stream<Item = ProvideResponse> + Send> {
    let Some(Said::Register(request)) = incoming.next().await.and_then(|message| message.kind) else {
        return Err(Code::TemplateRefused.error("a provider's first message must be `register`"));
    };
    let (link, outgoing) = Link::open();
    let registered_link = Arc::clone(&link);
    // Megabytes may have to be hashed, here and in an update.
    let (registration, accepted) = blocking::run(move || registry.register(request, registered_link)).await?;
    // A task of its own, so that a provider which is slow to read is still heard.
    tokio::spawn(listen(Arc::new(registration), link, incoming));
    Ok(stream::iter([Told::Accepted(accepted)]).chain(outgoing).map(|told| ProvideResponse { kind: Some(told) }))
}

async fn listen(registration: Arc<Registration>, link: Arc<Link>, incoming: impl Stream<Item = ProvideRequest>) {
    let mut incoming = pin!(incoming.take_until(link.hung_up()));
    while let Some(message) = incoming.next().await {
        let outcome = match message.kind {
            Some(Said::Answer(answer)) => {
                link.answer(answer);
                continue;
            }
            Some(Said::Update(update)) => {
                let registration = Arc::clone(&registration);
                blocking::run(move || registration.update(update.templates)).await
            }
            Some(Said::Register(_)) => Err(Code::TemplateRefused.error("a stream registers once; send `update`")),
            None => Err(Code::TemplateRefused.error("a message must be an `update` or an `answer`")),
        };
        link.tell(match outcome {
            Ok(accepted) => Told::Accepted(accepted),
            Err(error) => Told::Refused(ProviderRefused { code: error.code.name().to_owned(), message: error.message }),
        })
        .await;
    }
}
