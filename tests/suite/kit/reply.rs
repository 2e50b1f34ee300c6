//! A tool's reply. Each check returns the reply, so that checks chain, and shows it on failure.

use std::ops::Deref;

use super::{Value, column, json};

#[derive(Clone)]
pub struct Reply {
    body: Value,
    /// The MCP result around the reply.
    pub envelope: Value,
}

impl Reply {
    /// Checks what must hold for every reply.
    #[track_caller]
    pub(super) fn new(response: Value) -> Self {
        let envelope = response["result"].clone();
        assert_eq!(envelope["content"].as_array().map(Vec::len), Some(1), "{response}");
        let text = envelope["content"][0]["text"].as_str().unwrap();
        assert!(text.len() <= 24_000, "a reply of {} bytes", text.len());
        let body: Value = serde_json::from_str(text).unwrap();
        assert!(body.is_object(), "{body}");
        assert_eq!(envelope.get("structuredContent").unwrap_or(&body), &body);
        Self { body, envelope }
    }

    #[track_caller]
    pub fn id(&self) -> &str {
        self.text("job_id")
    }

    #[track_caller]
    pub fn conversation(&self) -> &str {
        self.text("conversation_id")
    }

    #[track_caller]
    pub fn text(&self, field: &str) -> &str {
        let Some(text) = self[field].as_str() else { panic!("no {field} in {}", self.body) };
        text
    }

    #[track_caller]
    pub fn succeeded(&self) -> Self {
        self.is("status", "succeeded")
            .lacks("reason")
            .check(self.envelope["isError"] != true, "no isError")
    }

    #[track_caller]
    pub fn answered(&self, answer: &str) -> Self {
        self.succeeded().is("answer", answer)
    }

    #[track_caller]
    pub fn failed(&self, reason: &str) -> Self {
        self.error(reason).check(self["job_id"].is_string(), "a job id")
    }

    /// The call started nothing.
    #[track_caller]
    pub fn refused(&self, reason: &str) -> Self {
        self.error(reason).lacks("answer")
    }

    #[track_caller]
    pub fn unfinished(&self) -> Self {
        self.check(self["status"] == "queued" || self["status"] == "running", "an unfinished job")
    }

    #[track_caller]
    pub fn is(&self, field: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.check(self[field] == value, &format!("{field} = {value}"))
    }

    /// The field, or anything inside it, holds this text.
    #[track_caller]
    pub fn mentions(&self, field: &str, text: impl AsRef<str>) -> Self {
        let quoted = json!(text.as_ref()).to_string();
        let found = self[field].to_string().contains(&quoted[1..quoted.len() - 1]);
        self.check(found && !self[field].is_null(), &format!("{quoted} in {field}"))
    }

    /// The report names exactly these files, in any order.
    #[track_caller]
    pub fn changed(&self, paths: &[&str]) -> Self {
        let (mut named, mut paths) = (column(&self["changes"]["files"], "path"), paths.to_vec());
        named.sort_unstable();
        paths.sort_unstable();
        let exact = named == paths && self["changes"]["total_files"] == paths.len();
        self.check(exact, &format!("changes to {paths:?}"))
    }

    /// The report's entry for a changed file.
    #[track_caller]
    pub fn change(&self, path: &str) -> &Value {
        let mut files = self["changes"]["files"].as_array().into_iter().flatten();
        let Some(file) = files.find(|file| file["path"] == path) else {
            panic!("no change to {path} in {}", self.body)
        };
        file
    }

    #[track_caller]
    pub fn counts(&self, path: &str, status: &str, added: u64, removed: u64) -> Self {
        let file = self.change(path);
        let fits = file["status"] == status && file["added"] == added && file["removed"] == removed;
        self.check(fits, &format!("{path} {status} +{added} -{removed}"))
    }

    /// The doctor's check of this name failed, and says these things.
    #[track_caller]
    pub fn finds(&self, name: &str, detail: &str, fix: &str) -> Self {
        let check = self.finding(name);
        let says =
            |field: &str, text| check[field].as_str().is_some_and(|said| said.contains(text));
        let fits = check["ok"] == false && says("detail", detail) && says("fix", fix);
        self.is("ok", false).check(fits, &format!("{name} to fail with {detail:?} and {fix:?}"))
    }

    #[track_caller]
    pub fn passes(&self, name: &str) -> Self {
        self.check(self.finding(name)["ok"] == true, &format!("{name} to pass"))
    }

    fn finding(&self, name: &str) -> &Value {
        let mut checks = self["checks"].as_array().into_iter().flatten();
        checks.find(|check| check["name"] == name).unwrap_or(&Value::Null)
    }

    #[track_caller]
    pub fn warns(&self) -> Self {
        self.check(self["warnings"][0].is_string(), "a warning")
    }

    #[track_caller]
    pub fn lacks(&self, field: &str) -> Self {
        self.check(self.get(field).is_none(), &format!("no {field}"))
    }

    #[track_caller]
    fn error(&self, reason: &str) -> Self {
        let explained = self.envelope["isError"] == true && self["message"].is_string();
        self.is("status", "failed").is("reason", reason).check(explained, "isError and a message")
    }

    #[track_caller]
    fn check(&self, holds: bool, expected: &str) -> Self {
        assert!(holds, "expected {expected:.300}, but got {:.3000}", self.body.to_string());
        self.clone()
    }
}

impl Deref for Reply {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.body
    }
}
