use std::error::Error;

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    // The messages are muster-proto's, so only the service is generated here.
    let descriptors = prost_types::FileDescriptorSet::decode(muster_proto::DESCRIPTORS)?;
    let generator = tonic_prost_build::configure().extern_path(".muster.v1", "::muster_proto");
    Ok(generator.compile_fds(descriptors)?)
}
