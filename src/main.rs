fn main() -> std::process::ExitCode {
    fullsend::sandbox::run_helper_if_asked();
    fullsend::cli::main()
}
