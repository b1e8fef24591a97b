//! Families of languages that share their build systems.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Go,
    Python,
    /// With TypeScript.
    JavaScript,
    /// With C++.
    C,
    /// With Kotlin, Groovy and Scala.
    Java,
    Ruby,
}

impl Language {
    /// By the file's extension.
    pub fn of(path: &str) -> Option<Self> {
        Some(match super::paths::extension(path) {
            "rs" => Self::Rust,
            "go" => Self::Go,
            "py" | "pyi" | "pyx" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "vue" | "svelte" => {
                Self::JavaScript
            }
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::C,
            "java" | "kt" | "groovy" | "scala" => Self::Java,
            "rb" => Self::Ruby,
            _ => return None,
        })
    }

    pub(super) fn image(self) -> &'static str {
        match self {
            Self::Rust => "docker.io/library/rust",
            Self::Go => "docker.io/library/golang",
            Self::Python => "docker.io/library/python",
            Self::JavaScript => "docker.io/library/node",
            Self::C => "docker.io/library/gcc",
            Self::Java => "docker.io/library/maven",
            Self::Ruby => "docker.io/library/ruby",
        }
    }
}
