//! The socket client.

use super::server::Server;
use super::world::{SPLIT, World, item};
use fullsend::domain::Action;
use fullsend::protocol::{Call, Client, ClientError, MAX_CALL_BYTES, Reply};
use futures::FutureExt;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};

/// A client, and the daemon's end of its connection.
async fn pair() -> (Client, UnixStream) {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket).unwrap();
    (Client::connect(&socket).await.unwrap(), listener.accept().await.unwrap().0)
}

#[tokio::test]
async fn a_missing_or_dead_socket_says_how_to_start_a_daemon() {
    let folder = tempfile::tempdir().unwrap();
    drop(std::os::unix::net::UnixDatagram::bind(folder.path().join("dead")).unwrap());
    for name in ["missing", "dead"] {
        let error = Client::connect(&folder.path().join(name)).await.err().unwrap();
        assert!(error.to_string().contains("`fullsend daemon`"), "{error}");
    }
}

#[tokio::test]
async fn calls_are_answered_and_a_watch_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let server = Server::start(&socket, World::busy());
    let mut client = Client::connect(&socket).await.unwrap();
    let refused = client.call(Call::Detail { item: item(404) }).await;
    assert!(matches!(refused, Err(ClientError::Refused(it)) if it == "There is no acme/shop#404."));
    assert_eq!(client.call(Call::Pause).await.unwrap(), Reply::Done("Done.".into()));
    assert_eq!(server.orders(), [Call::Pause]);
    assert_eq!(client.call(Call::Watch).await.unwrap(), World::busy().overview());
    server.change(|world| world.health.paused = true);
    assert!(matches!(client.next().await, Ok(Reply::Changed { daemon, .. }) if daemon.paused));
    drop(server);
    assert!(matches!(client.next().await, Err(ClientError::Disconnected)));
}

#[tokio::test]
async fn cancelling_a_read_loses_nothing() {
    let (mut client, mut daemon) = pair().await;
    daemon.write_all(b"{\"done\":\"first\"}\n{\"done\":\"sec").await.unwrap();
    assert_eq!(client.next().await.unwrap(), Reply::Done("first".into()));
    assert!(client.next().now_or_never().is_none());
    daemon.write_all(b"ond\"}\n").await.unwrap();
    assert_eq!(client.next().await.unwrap(), Reply::Done("second".into()));
}

#[tokio::test]
async fn messages_are_bounded_and_nonsense_is_named() {
    let (mut client, mut daemon) = pair().await;
    let action = Action::Code { guidance: Some("x".repeat(MAX_CALL_BYTES)) };
    let sent = client.call(Call::Act { item: item(SPLIT), action }).await;
    assert!(matches!(sent, Err(ClientError::CallTooLarge)));
    tokio::spawn(async move {
        daemon.write_all(b"nonsense\n").await.unwrap();
        let endless = vec![b' '; 1 << 20];
        while daemon.write_all(&endless).await.is_ok() {}
    });
    assert!(matches!(client.next().await, Err(ClientError::Garbled(_))));
    assert!(matches!(client.next().await, Err(ClientError::ReplyTooLarge)));
}
