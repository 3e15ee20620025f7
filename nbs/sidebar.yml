website:
  sidebar:
    collapse-level: 1  # Sections start collapsed, unless they say otherwise
    contents:
      - index.ipynb
      - section: Course
        expanded: true
        contents:
          - course/quick_start.ipynb
          - course/search.ipynb
          - course/occupancy.ipynb
          - course/bandits.ipynb
          - course/reprl.ipynb
          - course/features.ipynb
          - course/sparse_rewards.ipynb
          - course/optimism.ipynb
          - course/gope.ipynb
          - course/glossary.ipynb
      - section: Theory
        expanded: true
        contents:
          - theory/linear_value.ipynb
          - theory/inner_trajectories.ipynb
          - theory/generalisation.ipynb
          - theory/elbo.ipynb
      - section: Results
        expanded: true
        contents:
          - results/summary.ipynb
          - results/extensions.ipynb
          - results/reprl.ipynb
          - results/gope.ipynb
          - results/encoders.ipynb
          - results/methods.ipynb
      - section: How to
        expanded: true
        contents:
          - howto/own_env.ipynb
          - howto/real_tasks.ipynb
          - howto/from_sb3.ipynb
          - howto/reuse.ipynb
          - howto/representation.ipynb
          - howto/experiments.ipynb
          - howto/tuning.ipynb
          - howto/publish.ipynb
          - howto/own_encoder.ipynb
          - howto/own_agent.ipynb
      - section: Reference
        expanded: true
        contents:
          - reference/settings.ipynb
          - reference/api.ipynb
          - reference/command_line.ipynb
          - reference/studies.ipynb
          - reference/speed.ipynb
          - reference/departures.ipynb
      - section: Source
        contents:
          - source/package.ipynb
          - section: Core
            contents:
              - source/core/state.ipynb
              - source/core/checkpoints.ipynb
              - source/core/limits.ipynb
              - source/core/spellings.ipynb
              - source/core/settings.ipynb
              - source/core/digest.ipynb
              - source/core/spaces.ipynb
              - source/core/seeding.ipynb
              - source/core/threads.ipynb
              - source/core/switches.ipynb
              - source/core/interrupts.ipynb
          - section: Networks
            contents:
              - source/nets/mlp.ipynb
              - source/nets/layout.ipynb
              - source/nets/normaliser.ipynb
              - source/nets/units.ipynb
              - source/nets/torso.ipynb
              - source/nets/policies.ipynb
              - source/nets/export.ipynb
              - source/nets/foreign.ipynb
              - source/nets/adam.ipynb
              - source/nets/networks.ipynb
              - source/nets/gradients.ipynb
              - source/nets/player.ipynb
              - source/nets/actor_critic.ipynb
          - section: Environments
            contents:
              - source/envs/ids.ipynb
              - source/envs/vector.ipynb
              - source/envs/make.ipynb
              - source/envs/guards.ipynb
              - source/envs/identity.ipynb
              - source/envs/sparse.ipynb
              - source/envs/tabular.ipynb
              - source/envs/gridworld.ipynb
          - section: Experience
            contents:
              - source/experience/rollouts.ipynb
              - source/experience/grid.ipynb
              - source/experience/bodies.ipynb
              - source/experience/batched.ipynb
              - source/experience/stream.ipynb
              - source/experience/replay.ipynb
              - source/experience/transitions.ipynb
              - source/experience/noise.ipynb
              - source/experience/payments.ipynb
              - source/experience/together.ipynb
              - source/experience/chunks.ipynb
          - section: Representation
            contents:
              - source/representation/bandit/bandits.ipynb
              - source/representation/encoders/contract.ipynb
              - source/representation/encoders/simple_encoders.ipynb
              - source/representation/encoders/lpe.ipynb
              - source/representation/encoders/dws.ipynb
              - source/representation/encoders/encoder_table.ipynb
              - source/representation/encoders/value_model.ipynb
              - source/representation/bandit/memory.ipynb
              - source/representation/encoders/representations.ipynb
              - source/representation/encoders/critic.ipynb
              - source/representation/encoders/authors.ipynb
              - source/representation/bandit/decision_sets.ipynb
              - source/representation/bandit/calibration.ipynb
              - source/representation/bandit/policy_bandit.ipynb
              - source/representation/bandit/skill.ipynb
              - source/representation/bandit/occupancy.ipynb
              - source/representation/bandit/novelty.ipynb
              - source/representation/bandit/optimism.ipynb
              - source/representation/bandit/widths.ipynb
              - source/representation/encoders/embedding.ipynb
          - section: What agents share
            contents:
              - source/agents/history.ipynb
              - source/agents/progress.ipynb
              - source/agents/starts.ipynb
              - source/agents/evaluation.ipynb
              - source/agents/migration.ipynb
              - source/agents/saving.ipynb
              - source/agents/best.ipynb
              - source/agents/registry.ipynb
              - source/agents/base.ipynb
              - source/agents/bandit_settings.ipynb
              - source/agents/behaviour.ipynb
              - source/agents/inspection.ipynb
              - source/agents/check.ipynb
          - section: Search
            contents:
              - source/agents/search/policy_search.ipynb
              - source/agents/search/es.ipynb
              - source/agents/search/rep_es.ipynb
              - source/agents/search/occupancy_es.ipynb
              - source/agents/search/rep_rl.ipynb
          - section: On-policy
            contents:
              - source/agents/on_policy/ppo.ipynb
              - source/agents/on_policy/rep_pg.ipynb
          - section: Off-policy
            contents:
              - source/agents/off_policy/warm_start.ipynb
              - source/agents/off_policy/rep_ac.ipynb
              - source/agents/off_policy/replay_loop.ipynb
              - source/agents/off_policy/td3.ipynb
              - source/agents/off_policy/sac.ipynb
              - source/agents/off_policy/gope.ipynb
              - source/agents/off_policy/td3_gope.ipynb
              - source/agents/off_policy/sac_gope.ipynb
          - section: The lab
            contents:
              - source/lab/running/naming.ipynb
              - source/lab/running/folders.ipynb
              - source/lab/running/run_identity.ipynb
              - source/lab/running/tracking.ipynb
              - source/lab/running/runs.ipynb
              - source/lab/running/study_files.ipynb
              - source/lab/analysis/tables.ipynb
              - source/lab/analysis/curves.ipynb
              - source/lab/running/workers.ipynb
              - source/lab/running/studies.ipynb
              - source/lab/analysis/intervals.ipynb
              - source/lab/analysis/statistics.ipynb
              - source/lab/analysis/plots.ipynb
              - source/lab/analysis/comparison_plots.ipynb
              - source/lab/analysis/films.ipynb
              - source/lab/analysis/latex.ipynb
              - source/lab/analysis/report.ipynb
              - source/lab/cli/demo.ipynb
              - source/lab/cli/train_flags.ipynb
              - source/lab/cli/command_line.ipynb
              - source/public.ipynb
              - source/main.ipynb
