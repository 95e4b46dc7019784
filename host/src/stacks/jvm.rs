//! Java and Kotlin, with Maven or Gradle.

use std::ffi::OsString;

use super::CacheUse::{Always, IfLacking};
use super::Reports;
use super::{Access, Launch, PrivateCache, Registries, SettingsFile, Stack, Syntax, ToolCaches};

/// Maven has no such variable, so [`variables`] passes it on as a property.
const MAVEN_REPOSITORY: &str = "MAVEN_LOCAL_REPOSITORY";

pub const STACK: Stack = Stack {
    names: &["maven", "gradle"],
    output_folders: &[".gradle", ".kotlin"],
    output_files: &[".class"],
    access: ACCESS,
    caches: CACHES,
    default_locations: &[
        ("GRADLE_USER_HOME", "~/.gradle"),
        ("MAVEN_USER_HOME", "~/.m2"),
    ],
    user_settings: &[SettingsFile::new(
        &["~/.m2/settings.xml"],
        Syntax::Xml,
        &[("localRepository", MAVEN_REPOSITORY)],
    )],
    credentials: &["~/.m2/settings-security.xml"],
    variables_for: variables,
    build_files: &["pom.xml", ".gradle"],
    trusts_definitions: true,
    source_extensions: &["java", "kt"],
    detects_tests: r#"(getStackTrace|StackWalker|forName|getProperty).*"(org\.junit|junit|surefire|org\.gradle\.test)"#,
    imports_test_library: r"^import\s+(static\s+)?org\.(junit|testng|mockito|opentest4j)",
    reports: Reports {
        report_files: &[
            (&["mvn", "mvnw"], &["**/target/surefire-reports/TEST-*.xml"]),
            (
                &["gradle", "gradlew"],
                &["**/build/test-results/*/TEST-*.xml"],
            ),
        ],
        ..Reports::NONE
    },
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

#[rustfmt::skip]
const ACCESS: Access = Access {
    registries: &[
        Registries {
            files: &["pom.xml", "*.gradle", "*.gradle.kts"],
            programs: &["mvn", "mvnw", "gradle", "gradlew"],
            hosts: &["repo.maven.apache.org", "repo1.maven.org"],
        },
        Registries {
            files: &["*.gradle", "*.gradle.kts"],
            programs: &["gradle", "gradlew"],
            hosts: &[
                "plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org", "downloads.gradle.org",
                "dl.google.com",
            ],
        },
    ],
    registry_variables: &["ORG_GRADLE_PROJECT_", "MVNW_"],
    install_commands: &["mvn dependency:*", "mvnw dependency:*", "gradle dependencies", "gradlew dependencies"],
    logins: &["~/.m2/settings-security.xml"],
    toolchains: &[
        "$JAVA_HOME", "$M2_HOME", "$MAVEN_HOME", "$GRADLE_HOME", "$SDKMAN_DIR", "~/.sdkman", "~/.jenv", "~/.jdks",
        "$ANDROID_HOME", "$ANDROID_SDK_ROOT", "~/Android/Sdk", "~/.konan", "$CLASSPATH", "~/.m2/extensions.xml",
    ],
    settings_files: &[
        "/etc/maven/settings.xml", "~/.m2/toolchains.xml", "~/.mavenrc", "$GRADLE_USER_HOME/gradle.properties",
        "$GRADLE_USER_HOME/init.gradle", "$GRADLE_USER_HOME/init.gradle.kts", "$GRADLE_USER_HOME/init.d",
    ],
    inherited_files: &["pom.xml", ".sdkmanrc", ".java-version"],
    private_caches: &[
        PrivateCache::new("maven/repository", IfLacking, &[MAVEN_REPOSITORY], &["$MAVEN_LOCAL_REPOSITORY", "~/.m2/repository"]),
        PrivateCache::new("maven", Always, &["MAVEN_USER_HOME"], &["$MAVEN_USER_HOME"]).linking(&["wrapper/dists/*/*"]),
        PrivateCache::new("gradle", Always, &["GRADLE_USER_HOME"], &["$GRADLE_USER_HOME"]).linking(&[
            "gradle.properties", "init.gradle", "init.gradle.kts", "init.d", "jdks/*", "wrapper/dists/*/*/*",
        ]),
    ],
    ..Access::NONE
};

fn variables(launch: &Launch) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::new();
    if !launch.has_private_caches {
        return variables;
    }
    if let Some(repository) = (launch.variable)(MAVEN_REPOSITORY) {
        let own = (launch.variable)("MAVEN_OPTS").unwrap_or_default();
        variables.push((
            "MAVEN_OPTS",
            format!("{own} -Dmaven.repo.local={repository}").into(),
        ));
    }
    let shared =
        (launch.locate)("$GRADLE_USER_HOME/caches").filter(|it| it.join("modules-2").is_dir());
    variables.extend(shared.map(|caches| ("GRADLE_RO_DEP_CACHE", caches.into())));
    variables
}
