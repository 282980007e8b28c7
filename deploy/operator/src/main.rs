use std::error::Error;

use website_operator::Webhooks;

const USAGE: &str = "usage: website-operator [--webhooks IP:PORT]";

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let address = match arguments.as_slice() {
        [] => None,
        [flag, address] if flag == "--webhooks" => Some(address.parse().map_err(|_| USAGE)?),
        _ => return Err(USAGE.into()),
    };
    let client = kube::Client::try_default().await?;
    let Some(address) = address else {
        website_operator::run(client).await;
        return Ok(());
    };
    let webhooks = Webhooks::register(&client, address).await?;
    println!("the webhooks are registered");
    tokio::select! {
        outcome = webhooks.serve() => Ok(outcome?),
        () = website_operator::run(client) => Ok(()),
    }
}
