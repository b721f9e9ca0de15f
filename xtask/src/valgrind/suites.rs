//! Which tests run under memcheck, where code is many times slower.

/// One program of integration tests. Tests are named by any part of their path.
pub struct Suite {
    pub name: &'static str,
    /// All that a quick run takes.
    pub quick: &'static [&'static str],
    /// All that a full run does not take.
    pub left_out: &'static [&'static str],
}

pub const SUITES: [Suite; 8] = [
    Suite {
        name: "cli",
        quick: &["paths_may_hold", "a_winding_channel", "the_product_keeps", "bad_images"],
        left_out: &[
            // These start other programs, or set limits that Valgrind itself exceeds.
            "examples::",
            "mpi::",
            "the_old_output_survives_a",
            "little_time_and_memory",
            "exceed_the_memory",
            // The rest are large, or start the command very often and read no file.
            "others::",
            "bad_options",
            "spe10",
            "rock_slices",
            "sandstone",
            "a_killed_run",
        ],
    },
    Suite { name: "keff", quick: &["each_axis", "a_path_that_turns"], left_out: &[] },
    Suite { name: "levels", quick: &["a_lane_has_the_same_bits"], left_out: &["seventy_thousand"] },
    Suite {
        name: "model",
        quick: &["properties::", "barely_anchored", "an_implicit_step", "new_boundary_values"],
        left_out: &["every_family"],
    },
    Suite {
        name: "search",
        quick: &["small_queries", "clusters_match_the_model", "more_periods"],
        left_out: &["a_survey_narrows", "copies_along", "rare_clusters"],
    },
    Suite {
        name: "solver",
        quick: &[
            "properties::",
            "each_sealed_pocket",
            "rounding_in_ap",
            "barely_anchored",
            "a_small_lane",
        ],
        left_out: &["every_family", "seventy_thousand"],
    },
    Suite {
        name: "sparse",
        quick: &["owners::", "the_product_matches", "files_as_people_save"],
        left_out: &[],
    },
    Suite {
        name: "stencil",
        quick: &[
            "its_csr_operator",
            "the_border_of_rhs",
            "host_arrays_may_start",
            "device_arrays_work",
        ],
        left_out: &["large_grids"],
    },
];
