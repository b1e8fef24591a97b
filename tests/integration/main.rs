//! The one integration binary.

mod agents;

mod cli;

mod config;

mod contract;

mod dashboard;

mod duplicates;

mod evidence;

mod gateway;

mod git;

mod gitea;

mod github;

mod guard;

mod http;

mod planner;

mod project;

mod reliability;

mod reports;

mod runner;

mod sandbox;

mod scenarios;

mod temp;

pub mod terminal;
