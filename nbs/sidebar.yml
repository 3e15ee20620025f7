website:
  sidebar:
    contents:
      - index.ipynb
      - section: Policies and tasks
        contents: [19_spaces.ipynb, 20_envs.ipynb, 21_policies.ipynb, 22_rollouts.ipynb, 23_batched.ipynb]
      - section: Bandits and encoders
        contents: [25_bandits.ipynb, 30_encoders.ipynb, 31_value_model.ipynb, 32_lpe.ipynb, 33_decision_sets.ipynb]
      - section: What agents share
        contents: [40_settings.ipynb, 41_checkpoints.ipynb, 42_agent.ipynb, 43_policy_bandit.ipynb]
      - section: RepRL
        contents: [50_es.ipynb, 51_rep_es.ipynb, 52_occupancy_es.ipynb]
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
        contents: [70_es_results.ipynb]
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
        contents: [95_speed_es.ipynb, 96_speed_off_policy.ipynb]
      - section: Reference
        contents: [98_package.ipynb, 99_api.ipynb]
