fn main() -> planted_operator::Outcome {
    planted_operator::run(&std::env::args().skip(1).collect::<Vec<_>>())
}
