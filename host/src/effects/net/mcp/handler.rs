//! Serves what a server sends unasked: requests for roots, forms, and news of a changed list.

#![expect(
    deprecated,
    reason = "servers of the older protocol still ask for roots"
)]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientCapabilities, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, ErrorData, Implementation, ListRootsResult, ProtocolVersion, Root,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::{mpsc, oneshot};
use url::Url;

use crate::base::lock;

/// A form, and the way to answer it. Dropping that declines the form.
pub type WaitingForm = (ElicitRequestParams, oneshot::Sender<ElicitResult>);

/// Clones share their state.
#[derive(Clone)]
pub struct Handler {
    root: Option<Url>,
    has_changed: Arc<AtomicBool>,
    forms: Arc<Mutex<Option<mpsc::Sender<WaitingForm>>>>,
}

impl Handler {
    pub fn new(root: Option<Url>) -> Self {
        Self {
            root,
            has_changed: Arc::default(),
            forms: Arc::default(),
        }
    }

    pub fn note_change(&self) {
        self.has_changed.store(true, Ordering::SeqCst);
    }

    /// Whether a list has changed since the last call.
    pub fn take_change(&self) -> bool {
        self.has_changed.swap(false, Ordering::SeqCst)
    }

    /// Forms are declined unless someone holds this receiver.
    pub fn receive_forms(&self) -> mpsc::Receiver<WaitingForm> {
        let (sender, forms) = mpsc::channel(1);
        *lock(&self.forms) = Some(sender);
        forms
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut forms = ElicitationCapability::default();
        forms.form = Some(Default::default());
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = Some(forms);
        capabilities.roots = self.root.is_some().then(Default::default);
        let us = Implementation::new("brass-agent", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(capabilities, us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn list_roots(
        &self,
        _: RequestContext<RoleClient>,
    ) -> Result<ListRootsResult, ErrorData> {
        let roots = self.root.iter().map(|url| Root::new(url.as_str()));
        Ok(ListRootsResult::new(roots.collect()))
    }

    async fn create_elicitation(
        &self,
        form: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let forms = lock(&self.forms).clone();
        let answer = async {
            let (sender, answer) = oneshot::channel();
            forms?.send((form, sender)).await.ok()?;
            answer.await.ok()
        };
        Ok((answer.await).unwrap_or_else(|| ElicitResult::new(ElicitationAction::Decline)))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.note_change();
    }
}
