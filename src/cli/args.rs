//! The grammar. Doc comments here are the help and the manual page.

use crate::domain::{ItemRef, RepoName};
use clap::{Args, Parser, Subcommand, value_parser};
use std::path::PathBuf;

pub const EPILOGUE: &str = "\
ITEM is owner/repo#12, its URL, or a bare number where that is unambiguous.
Exit status: 0 done, 1 refused or failed, 2 wrong usage or configuration.
New here? `fullsend demo` shows the whole product and needs no account.";

#[derive(Parser)]
#[command(name = "fullsend", version, about, after_help = EPILOGUE)]
pub struct Cli {
    /// The configuration file [default: $FULLSEND_CONFIG, else fullsend.toml in your config folder]
    #[arg(long, global = true, value_name = "PATH", display_order = 100)]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the dashboard, and start a daemon if none runs
    Tui {
        #[command(flatten)]
        watch: Watch,
        /// Only look: no key acts, and no daemon is started
        #[arg(long)]
        read_only: bool,
    },
    /// Watch repositories and do the work, in the foreground
    Daemon(Daemon),
    /// Try the whole product on a practice repository; needs no account
    Demo {
        /// Play it through without the dashboard, and print each step
        #[arg(long)]
        headless: bool,
    },
    /// Set this clone up and test its work against its base, in a sandbox; needs no account
    Verify {
        /// What the work is compared with [default: the default branch]
        #[arg(long, value_name = "REV")]
        base: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Have an agent work out a project's `setup` and `test`, prove them, and offer them
    Setup {
        /// The repository, at its default branch [default: this clone, as it is]
        #[arg(value_name = "OWNER/REPO")]
        repo: Option<RepoName>,
        /// Write the proved commands into the configuration without asking
        #[arg(long)]
        save: bool,
    },
    /// Write a commented configuration file
    Init {
        #[command(flatten)]
        watch: Watch,
        /// The kind of server that the URL or this checkout's origin leads to [default: ask it]
        #[arg(long, value_parser = ["gitea", "forgejo", "github"])]
        forge: Option<String>,
    },
    /// Check the token, rights, rules, sandbox, agents and signing
    Doctor {
        #[command(flatten)]
        watch: Watch,
        /// Try each model with a tiny tool call instead, which costs a few cents
        #[arg(long)]
        models: bool,
    },
    /// Run the daemon at every login
    #[command(subcommand)]
    Service(Service),
    /// List every item, its state and why it waits
    Status(Format),
    /// Show an item's rounds, verdicts, findings, runs and cost
    Show {
        #[command(flatten)]
        item: Item,
        #[command(flatten)]
        format: Format,
    },
    /// Print the transcripts of an item's runs
    Logs {
        #[command(flatten)]
        item: Item,
        /// Keep printing until no work on the item is running or queued
        #[arg(short, long)]
        follow: bool,
        /// Only this run, as `fullsend show` names it
        #[arg(long, value_name = "KEY")]
        run: Option<String>,
    },
    /// Give the go-ahead that an item waits for
    Allow {
        #[command(flatten)]
        item: Item,
        /// Instead, let the repository's runs reach this host, which they were refused
        #[arg(long)]
        host: Option<String>,
    },
    /// List the hosts that you have allowed with `allow --host`, or take one back
    Hosts {
        /// Take this host's grant back
        #[arg(long, value_name = "HOST")]
        withdraw: Option<String>,
        /// Only in this repository [default: in all]
        #[arg(value_name = "OWNER/REPO", requires = "withdraw")]
        repo: Option<RepoName>,
    },
    /// Check out an item's branch in the current clone
    Checkout(Item),
    /// Triage an issue, from the start
    Triage(Item),
    /// Have an agent fix an issue
    Code {
        #[command(flatten)]
        item: Item,
        #[command(flatten)]
        message: Message,
    },
    /// Start a review round
    Review(Item),
    /// Post or update the flow trace
    Trace(Item),
    /// Stop the work on an item
    Stop(Item),
    /// Approve the reviewed commit
    Approve {
        #[command(flatten)]
        at: Head,
        #[command(flatten)]
        message: Message,
    },
    /// Send a pull request back to the coder, with the round's findings
    Rework {
        #[command(flatten)]
        at: Head,
        #[command(flatten)]
        message: Message,
    },
    /// Close a pull request and leave its issue open
    Reject {
        #[command(flatten)]
        at: Head,
        #[command(flatten)]
        message: Message,
    },
    /// Merge an approved pull request
    Merge(Head),
    /// List the older issues that are most like an issue
    Similar {
        #[command(flatten)]
        item: Item,
        /// How many to list
        #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u16).range(1..))]
        limit: u16,
        #[command(flatten)]
        format: Format,
    },
    /// Show spend, time per stage and each reviewer's record
    Stats(Format),
    /// Start no more runs
    Pause,
    /// Start runs again, and take over from another installation
    Resume,
    /// Stop the daemon
    Shutdown,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, for `man -l -`
    Man,
}

#[derive(Subcommand)]
pub enum Service {
    /// Write a systemd user unit or a launchd agent. It holds no secret
    Install(Watch),
    /// Remove it
    Uninstall,
}

#[derive(Args)]
pub struct Daemon {
    #[command(flatten)]
    pub watch: Watch,
    /// Work until everything waits on others, then exit
    #[arg(long)]
    pub once: bool,
    /// Run agents up to the first push on a scratch store; show each write and send none
    #[arg(long)]
    pub dry_run: bool,
    /// How the dashboard starts it
    #[arg(long, hide = true)]
    pub detached: bool,
    /// The named repositories give way to those of the configuration, once it has any
    #[arg(long, hide = true)]
    pub unless_configured: bool,
}

#[derive(Args)]
pub struct Watch {
    /// The repositories to watch [default: the configured ones, else this checkout's origin]
    #[arg(value_name = "OWNER/REPO")]
    pub repos: Vec<RepoName>,
}

#[derive(Args)]
pub struct Item {
    /// An issue or its pull request: owner/repo#12, a URL or a number
    pub item: ItemRef,
}

#[derive(Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Head {
    #[command(flatten)]
    pub item: Item,
    /// Refuse unless this is the pull request's head [default: the reviewed commit]
    #[arg(long, value_name = "SHA", value_parser = commit_id)]
    pub head: Option<String>,
}

#[derive(Args)]
pub struct Message {
    /// Your note, or guidance for the coder
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

impl Message {
    pub fn text(self) -> Option<String> {
        self.message.filter(|text| !text.trim().is_empty())
    }
}

fn commit_id(text: &str) -> Result<String, &'static str> {
    let id = text.trim().to_ascii_lowercase();
    let valid = id.len() >= 7 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    if valid { Ok(id) } else { Err("write at least the first 7 digits of a commit's id") }
}
