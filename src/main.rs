fn main() -> std::process::ExitCode {
    fullsend::cli::main()
}
