//! Turns that write files, and taking their work in or not.

use super::{Reply, Server, Value, json, script};

fn writing(files: &[(&str, &str)]) -> String {
    let writes = files.iter().map(|(path, text)| json!(["write", path, text]));
    script(writes.chain([json!(["say", "Done."])]).collect())
}

impl Server {
    /// A first turn that writes these files in the project.
    #[track_caller]
    pub fn in_place(&self, files: &[(&str, &str)]) -> Reply {
        self.run(json!({"prompt": writing(files)})).succeeded()
    }

    /// One that writes them in a copy.
    #[track_caller]
    pub fn isolated(&self, files: &[(&str, &str)]) -> Reply {
        self.run(json!({"prompt": writing(files), "isolate": true})).succeeded()
    }

    #[track_caller]
    pub fn next_turn(&self, job: &Reply, files: &[(&str, &str)]) -> Reply {
        self.resume(json!({"prompt": writing(files), "job_id": job.id()})).succeeded()
    }

    /// Calls `antigravity_job_<verb>` on a job.
    pub fn on(&self, job: &Reply, verb: &str, mut arguments: Value) -> Reply {
        arguments["job_id"] = job.id().into();
        self.call(&format!("antigravity_job_{verb}"), arguments)
    }

    pub fn apply_paths(&self, job: &Reply, paths: &[&str]) -> Reply {
        self.on(job, "apply", json!({"paths": paths}))
    }

    pub fn discard(&self, job: &Reply) -> Reply {
        self.on(job, "discard", json!({}))
    }

    /// Checks where the job's report says that its changes are, and returns the report.
    #[track_caller]
    pub fn assert_state(&self, job: &Reply, state: &str) -> Reply {
        let report = self.status(job);
        assert_eq!(report["changes"]["state"], state, "{}", *report);
        report
    }
}
