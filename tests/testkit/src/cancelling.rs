//! An HTTP/2 client that cancels its requests before the server can take them up.
//!
//! The frames are written out, because a client library would never send a request that is already cancelled.

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const END_STREAM_AND_HEADERS: u8 = 0b101;
const CANCEL: [u8; 4] = [0, 0, 0, 8];
/// `GET`, `https` and `/`, from HPACK's static table.
const GET_ROOT: [u8; 3] = [0x82, 0x87, 0x84];

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&[0, 0, payload.len() as u8, kind, flags][..], &stream.to_be_bytes(), payload].concat()
}

/// Sends and cancels `count` requests at once, and tells whether one more on the same connection is answered.
pub async fn survives_cancelled_requests(mut connection: impl AsyncRead + AsyncWrite + Unpin, count: u32) -> bool {
    let request = |stream| frame(HEADERS, END_STREAM_AND_HEADERS, stream, &GET_ROOT);
    let last = 2 * count + 1;
    let mut burst = [PREFACE, &frame(SETTINGS, 0, 0, &[])].concat();
    for stream in (1..last).step_by(2) {
        burst.extend(request(stream));
        burst.extend(frame(RST_STREAM, 0, stream, &CANCEL));
    }
    burst.extend(request(last));
    connection.write_all(&burst).await.unwrap();
    connection.flush().await.unwrap();

    let mut head = [0; 9];
    while connection.read_exact(&mut head).await.is_ok() && head[3] != GOAWAY {
        if head[3] == HEADERS && head[5..] == last.to_be_bytes() {
            return true;
        }
        let length = u32::from_be_bytes([0, head[0], head[1], head[2]]);
        connection.read_exact(&mut vec![0; length as usize]).await.unwrap();
    }
    false
}
