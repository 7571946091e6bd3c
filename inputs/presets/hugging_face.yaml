# How to read the config.json of each Hugging Face model_type.
# Source: the configuration and modelling classes of Transformers 5.24, which `./dev frameworks`
# compares with these; vLLM's and TensorRT-LLM's for the families that it lacks.
#
# A family is laid over the one that it is `like`, and a bare name stands for that family. It has:
#   defaults   what its class gives to keys that a config leaves out
#   model      a template of a model file's keys
#   blocks     templates of its blocks
#   modules    the parts of a layer that a checkpoint's module is, by the first word that it has
#   costless   keys that it leaves unread, as they change no cost
#   mixer, second, feed, extra   rules that give each layer up to four of those blocks
#
# A template's value lists terms between |, and takes the first that is there and not 0. A term is a
# config's key (a.b inside a mapping, a.0 for a list's first item), a number, true, false or =word;
# a product or quotient of those; `text KEY`, `count KEY`, or `one KEY` for a number that is no list;
# any of these with `if KEY`; or `required`. =nothing leaves the key out. A mapping is left out if its
# `when` is not set, or if its `unless` is.
#
# Each rule changes what those before it gave, unless the config lacks its key or its block:
#   all: BLOCK
#   list: KEY or letters: KEY, as: {ITEM: BLOCK}
#   first: N, last: N, every: N (counted `from` a layer), or at: KEY (indices that start `from` 0),
#     which make the layers that they pick `is` and the others `else`
# BLOCK may be `none`, or a mapping from the block that a layer has to its new one.

language_model: [text_config, llm_config, language_config]
activation: text hidden_act | text hidden_activation | text activation_function

families:
  decoder: # what every family starts from, and all that an unknown one has
    defaults: {use_sliding_window: true, norm_topk_prob: true}
    model:
      layers: num_hidden_layers | n_layer | n_layers | num_layers | count layers_block_type | required
      hidden: hidden_size | n_embd | n_embed | d_model | required
      heads: &heads num_attention_heads | n_head | n_heads | required
      kv_heads: &kv_heads >-
        num_kv_heads if new_decoder_architecture | =nothing if new_decoder_architecture |
        1 if multi_query | num_key_value_heads | num_kv_heads | attn_config.kv_n_heads | n_head_kv |
        num_attention_groups
      head_dim: &head_dim head_dim | attention_head_dim
      ffn: &ffn >-
        intermediate_size_mlp | dense_intermediate_size | intermediate_size | ffn_dim |
        ffn_hidden_size | ffn_config.ffn_hidden_size | n_inner
      vocab: vocab_size | required
      mtp_layers: num_nextn_predict_layers | mtp_num_hidden_layers | num_mtp_modules if use_mtp
      gated: true
      tied_embeddings: tie_word_embeddings | false
      qk_norm: true if use_qk_norm | true if qk_layernorm | true if qk_norm
      rope_base: >-
        one rope_theta | one rope_parameters.rope_theta |
        rope_parameters.full_attention.rope_theta | attn_config.rope_theta | rotary_emb_base
      rotary_share: partial_rotary_factor | rope_parameters.partial_rotary_factor | rotary_pct
      rope_scaling:
        when: >-
          rope_scaling.factor | rope_parameters.factor | rope_parameters.full_attention.factor |
          count rope_scaling.long_factor
        kind: >-
          text rope_scaling.rope_type | text rope_scaling.type | text rope_parameters.rope_type |
          text rope_parameters.full_attention.rope_type | =linear
        factor: >-
          one rope_scaling.factor | one rope_parameters.factor | rope_parameters.full_attention.factor
        original_positions: >-
          rope_scaling.original_max_position_embeddings |
          rope_parameters.original_max_position_embeddings
        beta_fast: rope_scaling.beta_fast | rope_parameters.beta_fast
        mscale: rope_scaling.mscale | rope_parameters.mscale
      activation: >-
        text mlp_hidden_act | text hidden_activation | text hidden_act | text activation_function
      unkept: >-
        =alibi if alibi | =alibi if attn_config.alibi | =parallel_blocks if parallel_attn |
        =parallel_blocks if use_parallel_residual
      norm: =rms if rms_norm_eps
      norm_epsilon: >-
        rms_norm_eps | layer_norm_epsilon | layer_norm_eps | layernorm_epsilon | norm_eps |
        norm_epsilon
      biases: =all if mlp_bias | =attention if attention_bias | =qkv if qkv_bias
      mla:
        when: kv_lora_rank
        q_rank: q_lora_rank
        kv_rank: kv_lora_rank
        rope_dim: qk_rope_head_dim | required
        nope_dim: qk_nope_head_dim | required
        v_dim: v_head_dim | required
      moe:
        when: &experts >-
          num_local_experts | n_routed_experts | num_experts | moe_num_experts |
          ffn_config.moe_num_experts
        experts: *experts
        top_k: >-
          num_experts_per_tok | num_experts_per_token | experts_per_token | top_k_experts |
          moe_top_k | ffn_config.moe_top_k | moe_topk | moe_k | required
        expert_ffn: moe_intermediate_size | expert_intermediate_size | intermediate_size
        shared_experts: n_shared_experts | num_shared_experts | moe_num_shared_experts
        shared_ffn: >-
          shared_expert_intermediate_size | moe_shared_expert_intermediate_size |
          shared_intermediate_size | share_expert_dim
        latent: moe_latent_size | routed_expert_hidden_size
        groups: n_group | num_expert_group
        top_groups: topk_group
        scoring: text scoring_func | text moe_router_activation_func | text moe_router_activation
        route_scale: routed_scaling_factor | moe_router_scaling_factor
        aux_loss: router_aux_loss_coef | aux_loss_alpha
        expert_bias: use_routing_bias | use_moe_router_bias
        raw_weights: =nothing if norm_topk_prob | true
    blocks:
      attention: &attention {heads: *heads, kv_heads: *kv_heads, head_dim: *head_dim}
      window: &window
        <<: *attention
        when: sliding_window if use_sliding_window
        kind: =attention
        window: sliding_window
      mlp: {ffn: *ffn}
      moe: {}
    mixer:
      - {all: attention}
      - {all: window}
      - {every: sliding_window_pattern, is: attention}
      - {first: max_window_layers, is: attention}
      - &layer_types
        list: layer_types
        as: {full_attention: attention, attention: attention, sliding_attention: window}
    feed: &feed
      - {all: mlp}
      - {all: moe}
      - {every: interleave_moe_layer_step, else: mlp}
      - {every: decoder_sparse_step, else: mlp}
      - {every: moe_layer_freq, else: mlp}
      - {every: moe_layer_interval, else: mlp}
      - {at: moe_layers, is: moe, else: mlp}
      - {first: first_k_dense_replace | num_dense_layers | moe_layer_start_index, is: mlp}
      - {at: mlp_only_layers, is: mlp}
      - {list: moe_layer_freq, as: {0: mlp, 1: moe}}
      - {list: mlp_layer_types, as: {dense: mlp, sparse: moe, moe: moe, hash_moe: moe}}
    modules:
      {vision_tower: [], visual: [], vision_model: [], mtp: [], indexer: [],
       shared_experts: shared_experts, shared_expert: shared_experts, experts: experts,
       self_attn: attention, linear_attn: recurrent, mamba: recurrent, out_proj: recurrent,
       mlp: mlp, feed_forward: mlp}

  # GPT and its kin
  gpt_neox: {like: decoder, model: {gated: false, norm: =layer, biases: =all}}
  gptj: gpt_neox
  phi: gpt_neox
  starcoder2: {like: gpt_neox, defaults: {tie_word_embeddings: true}}
  bloom: {like: starcoder2, model: {unkept: =alibi}}
  falcon: {like: starcoder2, model: {biases: =all if bias | =none}}
  mpt: {like: falcon, model: {ffn: expansion_ratio * d_model}}
  gpt2: {like: starcoder2, model: {positions: n_positions | max_position_embeddings}}
  gpt_bigcode: gpt2
  opt: {like: gpt2, costless: word_embed_proj_dim} # it is hidden_size, but in OPT-350M
  nemotron: {like: decoder, model: {gated: false, norm: =layer, biases: =none}}
  arcee: {like: decoder, model: {gated: false, biases: =none}}
  apertus: {like: arcee, model: {qk_norm: true}}

  # Llama and its kin
  llama: decoder
  mistral: decoder
  ministral: decoder
  ministral3: decoder
  mixtral: decoder
  dbrx: decoder
  olmo: decoder
  phi3: decoder
  granite: decoder
  granitemoe: decoder
  granitemoeshared: decoder
  smollm3: {like: decoder, defaults: {tie_word_embeddings: true}}
  seed_oss: decoder
  glm4: decoder
  ernie4_5_moe: {like: smollm3, costless: moe_layer_end_index} # the last, in all that are published
  cohere: smollm3
  cohere2: {like: cohere, defaults: {sliding_window_pattern: 4}}
  olmo2: {like: decoder, defaults: {norm_topk_prob: false}, model: {qk_norm: true}}
  olmo3: olmo2
  olmoe: olmo2
  qwen2: {like: decoder, defaults: {norm_topk_prob: false}, model: {biases: =qkv}}
  qwen2_moe: qwen2
  qwen2_5_vl: qwen2
  qwen2_5_vl_text: qwen2
  qwen3: olmo2
  qwen3_moe: qwen3
  qwen3_vl_text: qwen3
  qwen3_vl_moe_text: {like: qwen3, defaults: {norm_topk_prob: true}}
  gpt_oss:
    {like: decoder, defaults: {sliding_window_pattern: 2}, model: {sinks: true, biases: =all}}
  llama4_text:
    like: decoder
    defaults: {nope_layer_interval: 4}
    model: {moe: {shared_experts: 1, scoring: =sigmoid, raw_weights: true}}
    blocks: {window: {when: attention_chunk_size, window: attention_chunk_size, chunked: true}}
    mixer:
      - {all: attention}
      - {every: nope_layer_interval, else: window}
      - {list: layer_types, as: {full_attention: attention, chunked_attention: window}}
  llama4: llama4_text
  nemotron-nas: # block_configs gives each layer keys of its own
    like: decoder
    blocks:
      attention: {unless: no_attention}
      linear: {unless: no_linear, kind: =mlp, ffn: hidden_size / 2, gated: false}
      mlp: {unless: no_ffn}
    second: [{all: linear}]

  # DeepSeek and its kin
  deepseek_v2: {like: decoder, defaults: {norm_topk_prob: false}}
  deepseek_v3: {like: decoder, model: {moe: {scoring: =sigmoid, expert_bias: true}}}
  kimi_k2: deepseek_v3
  glm4_moe: {like: deepseek_v3, model: {biases: =qkv if attention_bias}}
  glm4_moe_lite: deepseek_v3
  glm4v_moe_text: glm4_moe
  mistral4: decoder
  deepseek_v32:
    like: deepseek_v3
    defaults: {index_skip_topk_offset: 2}
    blocks:
      sparse:
        kind: =sparse_attention
        indexer: &indexer {heads: index_n_heads, dim: index_head_dim, top_k: index_topk}
      same_keys: {kind: =sparse_attention, indexer: {top_k: index_topk}}
    mixer:
      - {all: sparse}
      - {every: index_topk_freq, from: index_skip_topk_offset, else: same_keys}
      - {letters: index_topk_pattern, list: index_topk_pattern, as: {F: sparse, S: same_keys}}
      - {list: indexer_types, as: {full: sparse, shared: same_keys}}
  glm_moe_dsa: {like: deepseek_v32, costless: index_share_for_mtp_iteration}
  deepseek_v4:
    like: decoder
    model: {residual_streams: hc_mult, sinks: true, kv_heads: null, moe: {expert_bias: true}}
    blocks:
      local: &compressed
        kind: =compressed_attention
        heads: num_attention_heads
        head_dim: head_dim
        q_rank: q_lora_rank
        output_groups: o_groups
        output_rank: o_lora_rank
        window: sliding_window
      sparse:
        <<: *compressed
        ratio: compress_rates.compressed_sparse_attention | 4
        indexer: *indexer
      heavy: {<<: *compressed, ratio: compress_rates.heavily_compressed_attention | 128}
    mixer:
      - {all: local}
      - {list: compress_ratios, as: {0: local, 4: sparse, 128: heavy}}
      - list: layer_types
        as:
          sliding_attention: local
          compressed_sparse_attention: sparse
          heavily_compressed_attention: heavy
  deepseek_ref: deepseek_v4

  # Windows with heads of their own
  gemma: {like: smollm3, defaults: {hidden_activation: gelu_pytorch_tanh, rms_norm_eps: 1.0e-6}}
  gemma2:
    like: gemma
    defaults: {sliding_window_pattern: 2}
    model: {unkept: =post_norms}
    costless: sliding_window_size
  gemma3_text:
    like: gemma
    defaults:
      {sliding_window_pattern: 6, vocab_size: 262208, head_dim: 256, num_attention_heads: 8,
       num_key_value_heads: 4}
    model:
      qk_norm: true
      unkept: =post_norms
      rope_base: one rope_theta | rope_parameters.full_attention.rope_theta | 1000000
  gemma4_text:
    like: gemma3_text
    costless: use_bidirectional_attention # within an image
    model:
      layer_inputs: hidden_size_per_layer_input
      moe: {when: enable_moe_block, shared_ffn: intermediate_size}
    blocks:
      attention: &global
        kv_heads: num_global_key_value_heads if attention_k_eq_v | num_key_value_heads
        head_dim: global_head_dim | head_dim
        keys_as_values: attention_k_eq_v
      reusing: {<<: *global, kind: =attention, reuses_kv: true}
      reusing_window: {<<: *window, reuses_kv: true}
      wide: {when: use_double_wide_mlp, kind: =mlp, ffn: 2 * intermediate_size}
      layer_input:
        {when: hidden_size_per_layer_input, kind: =mlp, ffn: hidden_size_per_layer_input,
         gated: false}
    mixer:
      - {every: sliding_window_pattern, is: attention, else: window}
      - *layer_types
      - {last: num_kv_shared_layers, is: {attention: reusing, window: reusing_window}}
    feed: [{all: mlp}, {last: num_kv_shared_layers, is: wide}, {all: moe}]
    extra: [{all: layer_input}]
  gemma4_unified_text: gemma4_text
  mimo_v2_flash:
    like: deepseek_v3
    model: {sinks: add_swa_attention_sink_bias | true}
    blocks:
      attention: {value_dim: v_head_dim}
      window:
        heads: swa_num_attention_heads | num_attention_heads
        kv_heads: swa_num_key_value_heads | 2 * num_key_value_heads
        head_dim: swa_head_dim | head_dim
        value_dim: swa_v_head_dim | v_head_dim
    mixer: [{all: attention}, {list: hybrid_layer_pattern, as: {0: attention, 1: window}},
            *layer_types]
    costless: attention_chunk_size sliding_window_size # the window again
  mimo_v2: mimo_v2_flash
  step3p5:
    like: qwen3
    defaults: {first_k_dense_replace: 3}
    blocks:
      window:
        heads: >-
          attention_other_setting.num_attention_heads | num_sliding_attention_heads |
          num_attention_heads
    costless: use_head_wise_attn_gate moe_layers_enum use_moe # one gate to a head
  step3p7: step3p5
  minimax_m2:
    like: qwen3
    mixer: [{all: attention}, {list: attn_type_list, as: {1: attention}}]
  minimax_m3:
    like: qwen3
    blocks:
      attention: {output_gate: attention_output_gate}
      sparse:
        when: sparse_attention_config.use_sparse_attention | index_topk_blocks
        kind: =sparse_attention
        output_gate: attention_output_gate
        indexer:
          heads: sparse_attention_config.sparse_num_index_heads | index_n_heads
          dim: sparse_attention_config.sparse_index_dim | index_head_dim
          top_k: >-
            sparse_attention_config.sparse_topk_blocks * sparse_attention_config.sparse_block_size |
            index_topk_blocks * index_block_size
          block: sparse_attention_config.sparse_block_size | index_block_size
    mixer:
      - {all: attention}
      - {list: sparse_attention_config.sparse_attention_freq, as: {0: attention, 1: sparse}}
      - {list: layer_types, as: {full_attention: attention, minimax_m3_sparse: sparse}}
    costless: index_local_blocks # among those that it picks
  minimax_m3_vl: minimax_m3
  minimax_m3_vl_text: minimax_m3

  # Gated DeltaNet and KDA
  olmo_hybrid:
    like: qwen3
    defaults: {full_attention_interval: 4}
    blocks:
      linear:
        kind: =gated_deltanet
        heads: linear_num_value_heads
        key_heads: linear_num_key_heads
        key_dim: linear_key_head_dim
        value_dim: linear_value_head_dim
        conv: linear_conv_kernel_dim
    mixer:
      - {every: full_attention_interval, is: attention, else: linear}
      - &linear_types
        list: layer_types
        as: {full_attention: attention, attention: attention, linear_attention: linear, mamba: linear}
  qwen3_next: {like: olmo_hybrid, blocks: {attention: {output_gate: attn_output_gate | true}}}
  qwen3_5_text: qwen3_next
  qwen3_5_moe_text: qwen3_next
  qwen3_5: qwen3_next
  qwen3_5_moe: qwen3_next
  kimi_linear:
    like: deepseek_v3
    modules: {self_attn: [attention, recurrent]}
    blocks:
      attention: {output_gate: mla_use_output_gate}
      linear:
        kind: =kda
        heads: linear_attn_config.num_heads | linear_num_heads
        key_dim: &kda_dim linear_attn_config.head_dim | linear_head_dim
        value_dim: *kda_dim
        conv: linear_attn_config.short_conv_kernel_size | linear_conv_kernel_dim
        gate_rank: >-
          =nothing if linear_attn_config.use_full_rank_gate | linear_attn_config.head_dim |
          linear_head_dim
    mixer:
      - {all: linear}
      - {at: linear_attn_config.full_attn_layers, from: 1, is: attention}
      - *linear_types

  # Mamba-2
  nemotron_h:
    like: deepseek_v3
    model: {gated: false, norm: =rms, rope_base: null, rotary_share: null}
    blocks:
      linear:
        kind: =mamba2
        heads: mamba_num_heads | mamba_n_heads | num_heads
        head_dim: >-
          mamba_head_dim | mamba_d_ssm / mamba_n_heads |
          mamba_expand * hidden_size / mamba_n_heads | mamba_d_head | head_dim
        state_dim: ssm_state_size | mamba_d_state | state_size
        groups: n_groups | mamba_n_groups | mamba_num_groups
        conv: conv_kernel | mamba_d_conv
    mixer:
      - {all: linear}
      - {letters: hybrid_override_pattern, as: {M: linear, '*': attention, '-': mlp, E: moe}}
      - list: layers_block_type
        as:
          {mamba: linear, linear_attention: linear, attention: attention,
           full_attention: attention, mlp: mlp, moe: moe}
    feed: []
    costless: expand # the heads give it
  mamba2: {like: nemotron_h, model: {heads: null, head_dim: null}, blocks: {attention: null, window: null}}
  bamba:
    like: nemotron_h
    defaults: {mamba_expand: 2}
    model: {gated: true, rope_base: rope_theta | rope_parameters.rope_theta}
    mixer: [{all: linear}, {at: attn_layer_indices, is: attention}, *linear_types]
    feed: *feed
  granitemoehybrid:
    like: bamba
    model: {ffn: shared_intermediate_size, moe: {scoring: null, expert_bias: null}}
    blocks: {mlp: {ffn: shared_intermediate_size}}
  falcon_h1: {like: bamba, mixer: [{all: linear}], second: [{all: attention}], costless: mamba_d_ssm}

# By the model_type of the whole config. A template reads vision_config first.
towers:
  qwen3_vl:
    vision:
      layers: depth | num_hidden_layers | vt_num_hidden_layers
      hidden: vt_hidden_size | hidden_size
      heads: num_heads | num_attention_heads | vt_num_attention_heads
      head_dim: head_dim | qkv_hidden_size / vt_num_attention_heads
      ffn: intermediate_size | vt_intermediate_size
      patch: patch_size
      frames: temporal_patch_size
      positions: num_position_embeddings
      merge: spatial_merge_size
      projector_ffn: hidden_size * spatial_merge_size * spatial_merge_size
      extra_projectors: count deepstack_visual_indexes
  qwen3_vl_moe: qwen3_vl
  qwen3_5: {like: qwen3_vl, vision: {extra_projectors: null}}
  qwen3_5_moe: qwen3_5
  kimi_k25:
    like: qwen3_5
    vision:
      positions: init_pos_emb_height * init_pos_emb_width | pos_emb_height * pos_emb_width
      merge: merge_kernel_size.0
      projector_ffn: >-
        vt_hidden_size * merge_kernel_size.0 * merge_kernel_size.0 |
        hidden_size * merge_kernel_size.0 * merge_kernel_size.0
  kimi_k3: kimi_k25
  gemma3:
    like: qwen3_5
    defaults: {image_size: 896, patch_size: 14}
    vision:
      positions: image_size * image_size / patch_size / patch_size
      merge: 4
      pooled: true
      tokens_per_image: mm_tokens_per_image | 256
  gemma4:
    like: gemma3
    vision:
      gated: true
      positions: 2 * position_embedding_size
      merge: pooling_kernel_size
      tokens_per_image: vision_soft_tokens_per_image | default_output_length
  llama4:
    like: qwen3_5
    vision:
      positions: image_size * image_size / patch_size / patch_size
      merge: 2
      projector_ffn: projector_input_dim
      projector_second_ffn: projector_output_dim
      tokens_per_image: image_size * image_size / patch_size / patch_size / 4
  mistral3:
    like: qwen3_5
    vision: {gated: true, projector_ffn: hidden_size, projector_second_ffn: text_config.hidden_size}

quantization:
  keys:
    method: >-
      text quant_algo | =nf4 if load_in_4bit | =int8 if load_in_8bit |
      text global_quant_config.weight.dtype | text quant_method
    first_method: text quant_method if moe_quant_algo
    bits: text bits | text w_bit
    block: text weight_block_size.0 | text group_size | text config_groups.group_0.weights.group_size
    experts: text moe_quant_algo | text expert_dtype
    kv: text kv_cache_quant_algo
    left_out: >-
      text modules_to_not_convert | text ignore | text exclude_modules | text ignored_layers |
      text llm_int8_skip_modules | text exclude
  formats:
    {fp8: fp8, fbgemm_fp8: fp8, fp8_e4m3: fp8, fp8_pb_wo: fp8, fp8_per_channel_per_token: fp8,
     mxfp8: mxfp8, nvfp4: nvfp4, w4a16_nvfp4: nvfp4, mxfp4: mxfp4, fp4: mxfp4, nf4: nf4, int8: int8,
     w8a8_sq_per_channel: int8, awq: int4, gptq: int4, auto-round: int4, w4a16_awq: int4,
     w4a8_awq: int4}

# In a config of an unknown family, each of these keys says what it is.
refused:
  _class_name: a diffusion model
  is_encoder_decoder: an encoder-decoder
  encoder_layers: an encoder-decoder
  type_vocab_size: an encoder
  mamba*: a Mamba hybrid
  ssm_*: a Mamba hybrid
  hybrid_override_pattern: a Mamba hybrid
  conv_kernel: a Mamba (state-space) model
  linear_attn*: a linear-attention hybrid
  linear_conv*: a linear-attention hybrid
  attn_type_list: a linear-attention hybrid
  conv_L_cache: a convolution hybrid
  lru_width: a recurrent hybrid
  block_configs: a model whose layers all differ

# Keys that change no time or memory to speak of, or that are read outside the templates.
harmless:
  # Records, tokens and generation
  [_*, architectures, auto_map, model_type, transformers_version, '*dtype', use_cache, cache_*,
   '*_token_id', '*_token_ids', '*_token_index', '*_placeholder', ignore_index, id2label, label2id,
   '*_length', length_penalty, repetition_penalty, num_beam*, num_return_sequences, temperature,
   top_k, top_p, typical_p, return_dict, task_specific_params, summary_*, prefix, is_decoder,
   num_logits_to_keep, output_*, unsloth_*, for_llm_compressor, pretraining_tp, ep_size,
   padded_vocab_size, vocab_size_per_layer_input, use_unified_vision_chunk,
   text_config, llm_config, language_config, vision_config, vision_feature_*, projector_*,
   quantization_config, block_configs, per_layer_config,
   # Initialisation, scales, clamps and activations
   init*, '*dropout*', '*_pdrop', '*_eps', '*_multiplier', '*_multipliers', '*_scale', '*_scaling',
   '*_scalar', '*softcapping', swiglu_*, activation*, '*_act', hidden_activation, clip_qkv,
   time_step_*, linear_a_log_*, linear_dt_*, linear_allow_neg_eigval, rescale_prenorm_residual,
   scale_attn_weights, attn_scale, attn_temperature_tuning, hc_sinkhorn_iters,
   # Positions, norms and biases
   '*rope*', rotary_*, partial_rotary_factors, max_position_embeddings, original_max_position_embeddings, max_seq_len, n_ctx,
   n_positions, position_embedding_type, alibi, mla_use_nope, '*_bias', qk_norm_type, use_gemma_norm,
   latent_moe_use_norm, do_layer_norm_before, layer_norm_elementwise_affine, num_ln_in_parallel_attn,
   norm_type, learned_pos_emb, embedding_fraction, scale_attention_softmax_in_fp32,
   parallel_attn, use_parallel_residual,
   attention_softmax_in_fp32, masked_softmax_fusion, residual_in_fp32, mamba_norm_before_gate,
   mamba_rms_norm, attn_config, ffn_config,
   # The router's details, kernels' settings, and what other keys say again
   norm_expert_weight, moe_renormalize, moe_norm_min, topk_method, seq_aux,
   use_grouped_topk, router_*, z_loss_coefficient, num_hash_layers, need_fp32_gate,
   moe_shared_expert_overlap, chunk_size,
   mamba_chunk_size, use_mamba_kernels, qk_head_dim,
   layer_types, mtp_*, num_mtp_modules, mamba_expand, projection_hidden_size, merged_hidden_size]
