//! The models that the account may use, and the quota that it has left.

use super::cache::Cached;
use super::causes::{self, Cause};
use super::install::{cached_for, numbers, probe};
use super::redact::quote;
use crate::config::Config;
use crate::util::error::{Reason, Result};
use crate::util::json::json_struct;
use crate::util::raw_json::{self, Raw};
use crate::util::{hash, text};
use std::env;
use std::path::Path;
use std::time::{Duration, Instant};

const LIMIT: Duration = Duration::from_secs(10);
const MOST_MODELS: usize = 100;
/// Hydrogen takes the place of Flash on accounts that no longer have that.
const FAST_FAMILIES: [&str; 2] = ["flash", "hydrogen"];
const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

json_struct! {
    pub struct Model {
        pub id: String,
        pub label: String,
    }
}

json_struct! {
    pub struct Quota {
        pub group: Option<String>,
        pub window: Option<String>,
        pub remaining_fraction: f64,
        pub reset_time: Option<String>,
    }
}

/// Asks agy afresh. It fails at once when signed out, so this is also the sign-in check.
pub fn list(config: &Config, agy: &Path) -> Result<Vec<Model>> {
    let deadline = Instant::now() + LIMIT;
    let mut said = String::new();
    for arguments in [&["--output-format", "json", "models"][..], &["models"]] {
        let output =
            probe(config, agy, arguments, deadline.saturating_duration_since(Instant::now()))?;
        let models = parse_models(&String::from_utf8_lossy(&output.stdout));
        if output.code == Some(0) && !models.is_empty() {
            kept(config, agy).set(&models);
            return Ok(models);
        }
        said = output.text();
        match causes::find(said.lines()) {
            Some((cause @ (Cause::SignIn | Cause::Unavailable), line)) => {
                return Err(cause.explain(line));
            }
            _ if output.code.is_none() => {
                return Err(Reason::TimedOut.because(
                    "`agy models` gave no answer. Check that agy can reach the network.",
                ));
            }
            _ => {}
        }
    }
    let said = text::excerpt(&quote(&said, 600), 600);
    Err(Reason::AgyError.because(format!("`agy models` gave no list. It said: {said}")))
}

/// The account's newest fast Gemini at this effort, or why there is none.
pub fn newest_fast(
    config: &Config,
    agy: &Path,
    effort: &str,
) -> std::result::Result<String, &'static str> {
    let models: Option<Vec<Model>> = kept(config, agy).get().or_else(|| list(config, agy).ok());
    let models = models.ok_or("the account's list of models could not be read")?;
    let newest = |family: &str| {
        let version = |model: &Model| {
            // A gateway may put its name in front.
            let name = as_id(&model.id);
            let (_, name) = name.split_once("gemini-")?;
            numbers(name.strip_suffix(&format!("-{family}-{effort}"))?)
        };
        models.iter().filter_map(|model| Some((version(model)?, &model.id))).max()
    };
    let id = FAST_FAMILIES.into_iter().find_map(newest).map(|(_, id)| id.clone());
    id.ok_or("the account lists no Gemini Flash or Hydrogen at that effort")
}

/// A label reads "Gemini 3.5 Flash (High)".
fn as_id(label: &str) -> String {
    label.to_lowercase().replace(['(', ')'], "").replace(' ', "-")
}

/// The base name of an id or label that ends in another effort, which agy would refuse beside this
/// one.
pub fn without_other_effort(model: &str, effort: &str) -> Option<String> {
    let id = if model.ends_with(')') { as_id(model) } else { model.into() };
    let (base, own) = id.rsplit_once('-')?;
    (own != effort && EFFORTS.contains(&own)).then(|| base.into())
}

/// Clients that route agy differently see different lists.
fn kept(config: &Config, agy: &Path) -> Cached {
    let route = ["AGY_LLM_GATEWAY_URL", "AGY_LLM_GATEWAY_MODELS", "GOOGLE_GEMINI_BASE_URL"];
    let route = hash(format!("{:?}", route.map(env::var_os)).as_bytes());
    cached_for(config, agy, &format!("models-{route:016x}"))
}

/// For when agy refuses a model that the kept list may still hold.
pub fn forget(config: &Config, agy: &Path) {
    kept(config, agy).forget();
}

/// Call it only after `list` succeeded: signed out, this request starts a sign-in.
pub fn quota(config: &Config, agy: &Path) -> Vec<Quota> {
    let Ok(output) = probe(config, agy, &["-p", "/usage", "--output-format", "json"], LIMIT) else {
        return Vec::new();
    };
    let output = String::from_utf8_lossy(&output.stdout);
    let buckets = command_data(&output).field("groups").objects().flat_map(|group| {
        let [name, buckets] = group.fields(["name", "buckets"]);
        buckets.objects().map(move |bucket| (name, bucket))
    });
    let quota = |(group, bucket): (Raw, Raw)| {
        let [window, remaining, reset] =
            bucket.fields(["window", "remaining_fraction", "reset_time"]);
        let reset_time = reset.text();
        // Go leaves a zero out.
        let remaining = remaining.number().or(reset_time.as_ref().map(|_| 0.0))?;
        let remaining_fraction = (remaining * 1000.0_f64).round() / 1000.0;
        Some(Quota { group: group.text(), window: window.text(), remaining_fraction, reset_time })
    };
    buckets.filter_map(quota).chain(output.lines().filter_map(quota_line)).take(20).collect()
}

/// The text form: group, window, percentage and reset time, with tabs between.
fn quota_line(line: &str) -> Option<Quota> {
    let [group, window, left, reset] = line.split('\t').collect::<Vec<_>>()[..] else {
        return None;
    };
    let percent: f64 = left.strip_suffix('%')?.parse().ok()?;
    let field = |text: &str| Some(text.trim().into());
    Some(Quota {
        group: field(group),
        window: field(window),
        remaining_fraction: percent / 100.0,
        reset_time: field(reset),
    })
}

fn command_data(output: &str) -> Raw<'_> {
    let documents = output.lines().chain([output]);
    let mut commands = documents.flat_map(|text| raw_json::parse(text, ["command"])).flatten();
    commands.find(|command| command.json().is_some()).unwrap_or_default().field("data")
}

fn parse_models(output: &str) -> Vec<Model> {
    let output = output.trim_start_matches('\u{feff}');
    let model = |id: &str, label: &str| Model {
        id: text::excerpt(id, 100),
        label: text::excerpt(label, 100),
    };
    let from_json = |entry: Raw| {
        let [id, label] = entry.fields(["id", "label"]).map(Raw::text);
        id.map(|id| model(&id, label.as_ref().unwrap_or(&id)))
    };
    let from_text = |line: &str| match line.split_once('\t') {
        Some((id, label)) => Some(model(id, label)),
        None => is_model_name(line).then(|| model(line, line)),
    };
    let listed: Vec<_> = command_data(output)
        .field("models")
        .objects()
        .filter_map(from_json)
        .take(MOST_MODELS)
        .collect();
    if listed.is_empty() {
        output.lines().map(str::trim).filter_map(from_text).take(MOST_MODELS).collect()
    } else {
        listed
    }
}

/// Every id and label has a version number in it or is hyphenated; banners are sentences.
fn is_model_name(line: &str) -> bool {
    let plain = line.chars().all(|c| c.is_ascii_alphanumeric() || " -_.()".contains(c));
    let id = !line.contains(' ') && line.contains('-');
    let label = line.contains(|c: char| c.is_ascii_digit())
        && line.split(' ').all(|word| !word.starts_with(char::is_lowercase));
    plain && line.starts_with(char::is_alphabetic) && !line.ends_with('.') && (id || label)
}
