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
          - results/critic_results.ipynb
          - results/occupancy_results.ipynb
          - results/authors_results.ipynb
          - results/humanoid_results.ipynb
          - results/es_results.ipynb
          - results/gridworld_results.ipynb
          - results/encoders_compared.ipynb
          - results/minatar_results.ipynb
          - results/minatar_controls.ipynb
          - results/gope_results.ipynb
          - results/gope_controls.ipynb
          - results/gope_ant.ipynb
          - results/gope_ablations.ipynb
          - results/claims.ipynb
      - section: How to
        expanded: true
        contents:
          - howto/own_env.ipynb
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
          - reference/api.ipynb
          - reference/speed_es.ipynb
          - reference/speed_off_policy.ipynb
          - reference/speed_on_policy.ipynb
          - reference/speed_cuda.ipynb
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
              - source/nets/policies.ipynb
              - source/nets/export.ipynb
              - source/nets/foreign.ipynb
              - source/nets/adam.ipynb
              - source/nets/networks.ipynb
              - source/nets/gradients.ipynb
              - source/nets/actor_critic.ipynb
          - section: Environments
            contents:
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
              - source/experience/chunks.ipynb
          - section: Representation
            contents:
              - source/representation/bandits.ipynb
              - source/representation/encoders.ipynb
              - source/representation/simple_encoders.ipynb
              - source/representation/lpe.ipynb
              - source/representation/dws.ipynb
              - source/representation/encoder_table.ipynb
              - source/representation/value_model.ipynb
              - source/representation/bandit_settings.ipynb
              - source/representation/memory.ipynb
              - source/representation/representations.ipynb
              - source/representation/critic.ipynb
              - source/representation/authors.ipynb
              - source/representation/decision_sets.ipynb
              - source/representation/policy_bandit.ipynb
              - source/representation/skill.ipynb
              - source/representation/occupancy.ipynb
              - source/representation/novelty.ipynb
              - source/representation/embedding.ipynb
          - section: What agents share
            contents:
              - source/agents/history.ipynb
              - source/agents/starts.ipynb
              - source/agents/evaluation.ipynb
              - source/agents/saving.ipynb
              - source/agents/migration.ipynb
              - source/agents/best.ipynb
              - source/agents/registry.ipynb
              - source/agents/base.ipynb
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
              - source/agents/off_policy/replay_loop.ipynb
              - source/agents/off_policy/td3.ipynb
              - source/agents/off_policy/sac.ipynb
              - source/agents/off_policy/gope.ipynb
              - source/agents/off_policy/td3_gope.ipynb
              - source/agents/off_policy/sac_gope.ipynb
          - section: The lab
            contents:
              - source/lab/naming.ipynb
              - source/lab/folders.ipynb
              - source/lab/run_identity.ipynb
              - source/lab/tracking.ipynb
              - source/lab/runs.ipynb
              - source/lab/study_files.ipynb
              - source/lab/tables.ipynb
              - source/lab/curves.ipynb
              - source/lab/workers.ipynb
              - source/lab/studies.ipynb
              - source/lab/intervals.ipynb
              - source/lab/statistics.ipynb
              - source/lab/plots.ipynb
              - source/lab/comparison_plots.ipynb
              - source/lab/films.ipynb
              - source/lab/latex.ipynb
              - source/lab/report.ipynb
              - source/lab/demo.ipynb
              - source/lab/command_line.ipynb
              - source/main.ipynb
