//! The links between the processes of one run.

use std::any::Any;
use std::io::{self, Cursor, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::{AllocatorBuilder, Hooks};

use crate::run::Alarm;
use crate::{Error, Options};

/// How long the others have to start, and how long one may then be silent.
const START: Duration = Duration::from_secs(120);
const SILENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(20);
const GREETING: &[u8; 8] = b"windrow1";
/// Timely starts a message with six numbers, of which the fifth is its length. With no length, it is the last.
const HEADER: usize = 48;

type Workers = (Vec<AllocatorBuilder>, Box<dyn Any + Send>);

/// Tries until there is a result, or it is too late.
fn persist<T>(deadline: Instant, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(_) if Instant::now() < deadline => sleep(PAUSE),
            result => return result,
        }
    }
}

/// Gives the other's index and fingerprint.
fn greet(mut socket: &TcpStream, process: usize, fingerprint: u32) -> io::Result<(usize, u32)> {
    socket.set_nodelay(true)?;
    SockRef::from(socket).set_tcp_keepalive(
        &TcpKeepalive::new()
            .with_time(SILENCE / 3)
            .with_interval(SILENCE / 6)
            .with_retries(4),
    )?;
    socket.write_all(
        &[
            &GREETING[..],
            &(process as u32).to_le_bytes(),
            &fingerprint.to_le_bytes(),
        ]
        .concat(),
    )?;
    let mut reply = [[0; 4]; 4];
    socket.read_exact(reply.as_flattened_mut())?;
    socket.set_read_timeout(None)?;
    match reply[..2].as_flattened() == GREETING {
        true => Ok((
            u32::from_le_bytes(reply[2]) as usize,
            u32::from_le_bytes(reply[3]),
        )),
        false => Err(io::Error::other("it is not a process of Windrow")),
    }
}

/// Each process calls those before it, and is called by those after it.
pub(crate) fn connect(
    options: &Options,
    fingerprint: u32,
    alarm: &Arc<Alarm>,
) -> Result<Workers, Error> {
    let (hosts, own, deadline) = (&options.hosts, options.process, Instant::now() + START);
    let failure = |index: usize| move |cause| Error::Connect(hosts[index].clone(), cause);
    if own >= hosts.len() {
        return Err(Error::Start(format!(
            "there is no process {own} among {} hosts",
            hosts.len()
        )));
    }
    let listener = (own + 1 < hosts.len())
        .then(|| TcpListener::bind(&hosts[own]))
        .transpose()
        .map_err(failure(own))?;
    let mut sockets: Vec<_> = hosts.iter().map(|_| None).collect();
    for peer in 0..own {
        let addresses: Vec<_> = hosts[peer]
            .to_socket_addrs()
            .map_err(failure(peer))?
            .collect();
        let socket =
            persist(deadline, || TcpStream::connect(&addresses[..])).map_err(failure(peer))?;
        socket
            .set_read_timeout(Some(START))
            .map_err(failure(peer))?;
        if greet(&socket, own, fingerprint).map_err(failure(peer))? != (peer, fingerprint) {
            return Err(Error::Mismatch(hosts[peer].clone()));
        }
        sockets[peer] = Some(socket);
    }
    while let (Some(listener), Some(missing)) = (
        &listener,
        (own + 1..hosts.len()).find(|&it| sockets[it].is_none()),
    ) {
        listener.set_nonblocking(true).map_err(failure(own))?;
        let accepted = persist(deadline, || {
            let socket = listener.accept()?.0;
            socket.set_nonblocking(false)?;
            socket.set_read_timeout(Some(SILENCE / 6))?;
            Ok((greet(&socket, own, fingerprint)?, socket))
        });
        let ((peer, theirs), socket) = accepted
            .map_err(|_| failure(missing)(io::Error::other("that process never called")))?;
        match sockets.get_mut(peer) {
            Some(place @ None) if peer > own && theirs == fingerprint => *place = Some(socket),
            _ => {
                return Err(Error::Mismatch(
                    hosts.get(peer).unwrap_or(&hosts[missing]).clone(),
                ));
            }
        }
    }
    let link = |(socket, host): (Option<TcpStream>, &String)| {
        Some(Link {
            socket: socket?.into(),
            host: host.clone(),
            alarm: alarm.clone(),
            message: Cursor::default(),
            has_ended: false,
        })
    };
    let (hooks, threads) = (Hooks::default(), options.threads.get());
    let local = ProcessBuilder::new_typed_vector(threads, hooks.refill.clone(), None);
    let links = sockets.into_iter().zip(hosts).map(link).collect();
    let (allocators, guard) = initialize_networking_from_sockets(local, links, own, threads, hooks)
        .map_err(failure(own))?;
    Ok((
        allocators.into_iter().map(AllocatorBuilder::Tcp).collect(),
        Box::new(guard),
    ))
}

/// Timely panics when a socket fails. This raises the alarm, and shows timely a clean end instead.
#[derive(Clone)]
struct Link {
    socket: Arc<TcpStream>,
    host: String,
    alarm: Arc<Alarm>,
    message: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl Link {
    /// Closing without the last message tells the other that there is no answer.
    fn abandon(&self) {
        self.alarm.raise(Error::Lost(self.host.clone()));
        _ = self.socket.shutdown(Shutdown::Both);
    }

    fn receive(&self) -> io::Result<Vec<u8>> {
        let mut header = [[0; 8]; HEADER / 8];
        (&*self.socket).read_exact(header.as_flattened_mut())?;
        let (length, mut message) = (u64::from_be_bytes(header[4]), header.concat());
        match (&*self.socket).take(length).read_to_end(&mut message)? as u64 == length {
            true => Ok(message),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

impl Read for Link {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.message.position() == self.message.get_ref().len() as u64 && !self.has_ended {
            let message = self.receive().unwrap_or_else(|_| {
                self.abandon();
                vec![0; HEADER]
            });
            (self.has_ended, self.message) = (message.len() == HEADER, Cursor::new(message));
        }
        self.message.read(buffer)
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.alarm.is_raised() || (&*self.socket).write_all(bytes).is_err() {
            self.abandon();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Link {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.socket.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        _ = self.socket.shutdown(how);
        Ok(())
    }
}
