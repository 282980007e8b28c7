fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=src/etcd/rpc.proto");
    let descriptors = protox::compile(["rpc.proto"], ["src/etcd"])?;
    let generator = tonic_prost_build::configure().build_server(false).build_transport(false);
    Ok(generator.bytes(".").emit_rerun_if_changed(false).compile_fds(descriptors)?)
}
