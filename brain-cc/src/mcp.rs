//! The MCP protocol layer of `brain mcp`. It catches every panic of the server.

mod request_id;
mod roots;
mod transport;

use crate::server::{Injection, Server};
use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelledNotificationParam,
    ContentBlock, Implementation, ListToolsResult, MetaObject, PaginatedRequestParams, RequestId,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};
use transport::StdioTransport;

/// Claude Code's hooks call this tool. It is not listed, so the model does not see it.
const HOOK_TOOL_NAME: &str = "hook";

struct McpHandler(Mutex<HandlerState>);

struct HandlerState {
    server: Server,
    /// The last hook call that injected text. Its cancellation can arrive after its response.
    last_injection: Option<(RequestId, Injection)>,
    /// Cleared when a request for roots fails, so that only one call waits for its timeout.
    may_have_roots: bool,
}

impl McpHandler {
    fn lock_state(&self) -> MutexGuard<'_, HandlerState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Selects the workspace by the client's roots, unless a hook has reported the call's directory.
    async fn update_workspace(&self, context: &RequestContext<RoleServer>) {
        let needs_roots = {
            let state = self.lock_state();
            state.may_have_roots && !state.server.is_call_announced(&context.meta)
        };
        if !needs_roots {
            return;
        }
        match roots::list_root_directories(&context.peer).await {
            Some(directories) => self.lock_state().server.select_root(&directories),
            None => self.lock_state().may_have_roots = false,
        }
    }
}

impl HandlerState {
    fn call_hook(&mut self, arguments: Value, context: &RequestContext<RoleServer>) -> String {
        let result = catch_panic(|| self.server.handle_hook(arguments)).unwrap_or_default();
        if let Some(injection) = result.injection {
            self.last_injection = Some((context.id.clone(), injection));
        }
        if context.ct.is_cancelled() {
            self.cancel_request(&context.id);
        }
        result.reply.map_or("{}".into(), |reply| reply.to_string())
    }

    fn cancel_request(&mut self, request_id: &RequestId) {
        if let Some((_, injection)) = self.last_injection.take_if(|(id, _)| id == request_id) {
            catch_panic(|| self.server.undo_injection(&injection));
        }
    }
}

fn catch_panic<T>(callback: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(callback)).ok()
}

/// Serves requests until standard input is closed.
pub fn serve_stdio(server: Server) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async {
        let handler = McpHandler(Mutex::new(HandlerState {
            server,
            last_injection: None,
            may_have_roots: true,
        }));
        handler.serve(StdioTransport::start_reader()?).await?.waiting().await?;
        Ok(())
    })
}

impl ServerHandler for McpHandler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("brain", env!("CARGO_PKG_VERSION")))
            .with_instructions(brain_core::PROMPT_SECTION)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            brain_core::list_tools().into_iter().map(build_tool_definition).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if request.name != HOOK_TOOL_NAME {
            self.update_workspace(&context).await;
        }
        let mut state = self.lock_state();
        let arguments = Value::from(request.arguments.unwrap_or_default());
        let build_content = |text: String| vec![ContentBlock::text(text)];
        if request.name == HOOK_TOOL_NAME {
            let reply = state.call_hook(arguments, &context);
            return Ok(CallToolResult::success(build_content(reply)).into());
        }
        let result =
            catch_panic(|| state.server.call_tool(&request.name, &arguments, &context.meta));
        let result = match result {
            Some(Ok(reply)) => CallToolResult::success(build_content(reply)),
            Some(Err(error)) => CallToolResult::error(build_content(error.to_string())),
            None => CallToolResult::error(build_content(
                "brain failed; `brain doctor` says where".into(),
            )),
        };
        Ok(result.into())
    }

    async fn on_cancelled(
        &self,
        notification: CancelledNotificationParam,
        _: NotificationContext<RoleServer>,
    ) {
        if let Some(request_id) = notification.request_id {
            self.lock_state().cancel_request(&request_id);
        }
    }
}

fn build_tool_definition(tool: brain_core::Tool) -> Tool {
    let schema = tool.parameters.as_object().cloned().unwrap_or_default();
    // No tool is destructive, because every write can be undone.
    let annotations =
        ToolAnnotations::new().read_only(!tool.is_mutating).destructive(false).open_world(false);
    let mut definition =
        Tool::new(tool.name, tool.description, schema).with_annotations(annotations);
    // Without this key, Claude Code defers the definition until the model searches for it.
    definition.meta =
        Some(MetaObject([("anthropic/alwaysLoad".into(), true.into())].into_iter().collect()));
    definition
}
