//! Generated bindings. Only the export macros name them from outside.
//!
//! wit-bindgen cannot generate one exported interface twice in a crate, and every world exports
//! `plugin`. So each world is split into a shared part and its own part; a component gets their
//! union.

pub mod common {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-common; world common {
            import brass:agent/log@1.2.0;
            export brass:agent/plugin@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_common",
    });
}

pub mod detector {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-detector; world detector {
            import brass:agent/repository@1.2.0;
            export brass:agent/detector@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_detector_world",
        additional_derives: [PartialEq],
    });
}

pub mod provider {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-provider; world provider {
            import brass:agent/pictures@1.2.0;
            export brass:agent/provider@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_provider_world",
        additional_derives: [PartialEq],
    });
}

pub mod planner {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-planner; world planner {
            import brass:agent/task@1.2.0;
            import brass:agent/files@1.2.0;
            import brass:agent/commands@1.2.0;
            import brass:agent/model@1.2.0;
            import brass:agent/patches@1.2.0;
            import brass:agent/situation@1.2.0;
            import brass:agent/review@1.2.0;
            import brass:agent/edits@1.2.0;
            import brass:agent/shell@1.2.0;
            import brass:agent/tools@1.2.0;
            import brass:agent/transcript@1.2.0;
            import brass:agent/calls@1.2.0;
            import brass:agent/inbox@1.2.0;
            import brass:agent/turns@1.2.0;
            import brass:agent/agents@1.2.0;
            import brass:agent/bulk-edits@1.2.0;
            import brass:agent/environment@1.2.0;
            import brass:agent/jobs@1.2.0;
            import brass:agent/lookup@1.2.0;
            import brass:agent/pages@1.2.0;
            import brass:agent/tool-search@1.2.0;
            export brass:agent/planner@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_planner_world",
        with: {
            "brass:agent/project@1.2.0": crate::bindings::detector::brass::agent::project,
            "brass:agent/chat@1.2.0": crate::bindings::provider::brass::agent::chat,
        },
    });
}

pub mod stack {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-stack; world stack {
            export brass:agent/stack@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_stack_world",
        additional_derives: [PartialEq],
        with: { "brass:agent/project@1.2.0": crate::bindings::detector::brass::agent::project },
    });
}

pub mod tool {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-tool; world tool {
            import brass:agent/programs@1.2.0;
            import brass:agent/proposals@1.2.0;
            import brass:agent/web@1.2.0;
            export brass:agent/tool@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_tool_world",
        with: {
            "brass:agent/project@1.2.0": crate::bindings::detector::brass::agent::project,
            "brass:agent/chat@1.2.0": crate::bindings::provider::brass::agent::chat,
            "brass:agent/gate@1.2.0": crate::bindings::planner::brass::agent::gate,
            "brass:agent/commands@1.2.0": crate::bindings::planner::brass::agent::commands,
        },
    });
}

pub mod catalogue {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-catalogue; world catalogue {
            export brass:agent/catalogue@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_catalogue_world",
    });
}

pub mod toolchain {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-toolchain; world toolchain {
            export brass:agent/toolchain@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_toolchain",
        default_bindings_module: "brass_agent_sdk::bindings::toolchain",
    });
}

pub mod testing {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package brass:sdk-testing; world testing {
            export brass:agent/testing@1.2.0;
        }",
        generate_all,
        pub_export_macro: true,
        export_macro_name: "export_testing",
        default_bindings_module: "brass_agent_sdk::bindings::testing",
        with: { "brass:agent/project@1.2.0": crate::bindings::detector::brass::agent::project },
    });
}

/// The part of an export that all worlds share.
#[doc(hidden)]
#[macro_export]
macro_rules! export_world {
    ($world:ident, $export:ident, $component:ident, $name:expr, $summary:expr) => {
        use $crate::bindings::common::exports::brass::agent::plugin as identity;

        impl identity::Guest for $component {
            fn identify() -> identity::Identity {
                identity::Identity {
                    name: $name.into(),
                    version: env!("CARGO_PKG_VERSION").into(),
                    summary: $summary.into(),
                }
            }
        }

        // A native linker rejects the names of a component's exports.
        #[cfg(target_arch = "wasm32")]
        $crate::bindings::common::export_common!($component with_types_in $crate::bindings::common);
        #[cfg(target_arch = "wasm32")]
        $crate::bindings::$world::$export!($component with_types_in $crate::bindings::$world);

        // Without this, a native build would report the whole plugin as dead code.
        let _ = $component;
    };
}
