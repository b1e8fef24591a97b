//! Observe, plan, apply.
//!
//! Each repository has a poller, which stores the issue list and tells the items that changed. Each
//! item with something to do has a task, which runs its driver and its runs.
//!
//! Imports run one way: `services` and `connection`, `repo`, what works on one repository, `watches`,
//! and then what works on all.

mod connection;
mod housekeeping;
mod indexer;
mod item;
mod listing;
mod logging;
mod mailboxes;
mod memory;
mod notify;
mod once;
mod owners;
mod pacer;
mod poller;
mod reload;
mod repo;
mod runs;
mod services;
mod slots;
mod socket;
mod startup;
mod watches;

pub use logging::init_logging;
pub use startup::Options;

/// Works until `stop` is cancelled, a client asks for a shutdown, or `once` is done.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let (once, named, unless_configured) =
        (options.once, options.named.clone(), options.unless_configured);
    let (watches, held) = startup::start(options).await?;
    let services = watches.services.clone();
    let repos = watches.open(&services.config()).await?;
    for repo in &repos {
        services.store.note_label_names(repo.id, &repo.policy().labels)?;
    }
    let listener = socket::bind(&services.paths.socket)?;
    watches.replace(&repos);
    services.spawn(&services.stop, socket::serve(watches.clone(), listener));
    services.spawn(
        &services.stop,
        reload::follow_configuration(watches.clone(), named, unless_configured),
    );
    services.spawn(&services.stop, housekeeping::keep_house(watches.clone()));
    services.spawn(&services.stop, memory::keep_small(services.clone()));
    let accounts = Vec::from_iter(watches.connections().iter().map(|it| it.account())).join(", ");
    tracing::info!(account = %accounts, repositories = repos.len(), "watching");
    drop(repos);

    let result = tokio::select! {
        () = services.stop.cancelled() => Ok(()),
        result = once::work_until_idle(&watches), if once => result,
        error = housekeeping::store_is_lost(&services.paths.store) => Err(error),
    };
    services.stop.cancel();
    services.tasks.close();
    services.tasks.wait().await;
    std::fs::remove_file(&services.paths.socket).ok();
    drop(held);
    tracing::info!("stopped");
    result
}
