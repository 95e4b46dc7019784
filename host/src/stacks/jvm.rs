//! Java and Kotlin, with Maven or Gradle.

use super::{SettingsFile, Stack, Syntax, ToolCaches};

pub const STACK: Stack = Stack {
    names: &["maven", "gradle"],
    output_folders: &[".gradle", ".kotlin"],
    output_files: &[".class"],
    caches: CACHES,
    default_locations: &[
        ("GRADLE_USER_HOME", "~/.gradle"),
        ("MAVEN_USER_HOME", "~/.m2"),
    ],
    // Maven has no such variable. Only the location of its cache, below, reads it.
    user_settings: &[SettingsFile::new(
        &["~/.m2/settings.xml"],
        Syntax::Xml,
        &[("localRepository", "MAVEN_LOCAL_REPOSITORY")],
    )],
    build_files: &["pom.xml", ".gradle"],
    trusts_definitions: true,
    ..Stack::EMPTY
};

/// The folders above these caches hold credentials, and scripts that every later build would run.
const CACHES: &[ToolCaches] = &[
    ToolCaches {
        programs: &["mvn", "./mvnw"],
        caches: &[
            &["$MAVEN_LOCAL_REPOSITORY", "~/.m2/repository"],
            &["$MAVEN_USER_HOME/wrapper"],
        ],
    },
    ToolCaches {
        programs: &["gradle", "./gradlew"],
        caches: &[
            &["$GRADLE_USER_HOME/.tmp"],
            &["$GRADLE_USER_HOME/caches"],
            &["$GRADLE_USER_HOME/daemon"],
            &["$GRADLE_USER_HOME/jdks"],
            &["$GRADLE_USER_HOME/kotlin-profile"],
            &["$GRADLE_USER_HOME/native"],
            &["$GRADLE_USER_HOME/notifications"],
            &["$GRADLE_USER_HOME/workers"],
            &["$GRADLE_USER_HOME/wrapper"],
        ],
    },
];
