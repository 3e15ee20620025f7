website:
  sidebar:
    contents:
      - index.ipynb
      - section: Theory
        contents: [10_tabular.ipynb, 11_occupancy.ipynb, 12_inner_trajectories.ipynb, 13_generalisation.ipynb, 14_elbo.ipynb]
      - section: Policies and tasks
        contents:
          - 19_spaces.ipynb
          - 20_envs.ipynb
          - 21_policies.ipynb
          - 22_rollouts.ipynb
          - 23_batched.ipynb
          - 24_gridworld.ipynb
          - 26_grid_rollouts.ipynb
      - section: Bandits and encoders
        contents:
          - 25_bandits.ipynb
          - 30_encoders.ipynb
          - 31_value_model.ipynb
          - 32_lpe.ipynb
          - 33_decision_sets.ipynb
          - 34_dws.ipynb
          - 35_encoders_compared.ipynb
      - section: What agents share
        contents: [40_settings.ipynb, 41_checkpoints.ipynb, 42_agent.ipynb, 43_policy_bandit.ipynb, 44_policy_search.ipynb]
      - section: RepRL
        contents: [50_es.ipynb, 51_rep_es.ipynb, 52_occupancy_es.ipynb, 53_rep_rl.ipynb]
      - section: PPO and RepPG
        contents: [54_actor_critic.ipynb, 55_chunks.ipynb, 56_ppo.ipynb, 57_rep_pg.ipynb]
      - section: GOPE
        contents:
          - 60_experience.ipynb
          - 61_networks.ipynb
          - 62_off_policy.ipynb
          - 63_td3.ipynb
          - 64_sac.ipynb
          - 65_policy_critics.ipynb
          - 66_gope.ipynb
      - section: Experiments
        contents:
          - 70_es_results.ipynb
          - 71_gridworld_results.ipynb
          - 72_minatar_results.ipynb
          - 73_gope_results.ipynb
          - 74_gope_ablations.ipynb
          - 75_claims.ipynb
      - section: How to
        contents: [80_own_env.ipynb, 81_own_encoder.ipynb]
      - section: The lab
        contents:
          - 82_runs.ipynb
          - 83_study_files.ipynb
          - 84_studies.ipynb
          - 85_curves.ipynb
          - 86_statistics.ipynb
          - 87_plots.ipynb
          - 88_report.ipynb
          - 89_demo.ipynb
          - 90_command_line.ipynb
      - section: Speed
        contents: [95_speed_es.ipynb, 96_speed_off_policy.ipynb, 97_speed_on_policy.ipynb]
      - section: Reference
        contents: [98_package.ipynb, 99_api.ipynb]
