//! Reads a model's configuration, and refuses whatever is not implemented.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::files::{CONFIG, ENCODING_CONFIG, MODULES, POOLING, SENTENCE_CONFIG, TOKENIZER_CONFIG};
use super::{ModelError, ModelFiles};

/// Everything in the configuration files that bears on the vectors.
pub(super) struct Settings {
    pub shape: Shape,
    pub pooling: Pooling,
    /// The most tokens the model reads at once, special tokens included.
    pub window: usize,
    pub lowercase: bool,
    pub encoding: Encoding,
}

/// What sentence-transformers' `encode` does around the model, by default.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Encoding {
    /// Goes before every text.
    pub prompt: String,
    /// Whether pooling leaves out the prompt's tokens, and the special token before them.
    pub excludes_prompt: bool,
    /// How many of a vector's numbers are kept, if not all.
    pub truncated: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Shape {
    pub vocab_size: usize,
    pub type_vocab_size: usize,
    pub max_position_embeddings: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    #[serde(default = "default_layer_norm_eps")]
    pub layer_norm_eps: f32,
}

fn default_layer_norm_eps() -> f32 {
    1e-12
}

#[derive(Clone, Copy)]
pub(super) enum Pooling {
    Mean = 0,
    Cls = 1,
}

#[derive(Deserialize)]
struct Architecture {
    model_type: String,
    hidden_act: Option<String>,
    position_embedding_type: Option<String>,
    #[serde(default)]
    is_decoder: bool,
    auto_map: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
    path: String,
}

#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

#[derive(Deserialize)]
struct TokenizerConfig {
    /// 1e30 stands for no limit.
    model_max_length: Option<f64>,
}

#[derive(Default, Deserialize)]
struct EncodingConfig {
    prompts: Option<HashMap<String, Option<String>>>,
    default_prompt_name: Option<String>,
    truncate_dim: Option<NonZeroUsize>,
}

impl Settings {
    pub fn take_from(files: &mut ModelFiles) -> Result<Self, ModelError> {
        let shape = parse_shape(&files.take_json(CONFIG)?)?;
        check_modules(&files.take_json::<Vec<Module>>(MODULES)?)?;
        let pooling = files.take_json(POOLING)?;
        let sentence = parse_sentence_config(&files.take_json(SENTENCE_CONFIG)?)?;
        // sentence-transformers 6 saves the window as a setting of the tokenizer.
        let window = match sentence.max_seq_length {
            Some(window) => window,
            None => {
                let TokenizerConfig { model_max_length } = files.take_json(TOKENIZER_CONFIG)?;
                model_max_length.map_or(usize::MAX, |window| window as usize)
            }
        };
        let encoding = files.has(ENCODING_CONFIG).then(|| files.take_json(ENCODING_CONFIG)).transpose()?;
        Ok(Self {
            shape,
            pooling: parse_pooling(&pooling)?,
            window: window.min(shape.max_position_embeddings),
            lowercase: sentence.do_lower_case,
            encoding: parse_encoding(encoding.unwrap_or_default(), &pooling, &shape)?,
        })
    }
}

fn parse_sentence_config(config: &Value) -> Result<SentenceConfig, ModelError> {
    for (setting, implemented) in [
        ("/transformer_task", Some("feature-extraction")),
        ("/module_output_name", Some("token_embeddings")),
        ("/modality_config/text/method", Some("forward")),
        ("/modality_config/text/method_output_name", Some("last_hidden_state")),
        ("/modality_config/message", None),
        ("/processing_kwargs/text", None),
        ("/processing_kwargs/common", None),
    ] {
        if config.pointer(setting).is_some_and(|found| implemented.is_none_or(|value| found != value)) {
            return Err(ModelError::unsupported("setting", &setting[1..]));
        }
    }
    SentenceConfig::deserialize(config).map_err(|cause| ModelError::invalid(SENTENCE_CONFIG, cause))
}

fn parse_encoding(
    config: EncodingConfig,
    pooling: &Map<String, Value>,
    shape: &Shape,
) -> Result<Encoding, ModelError> {
    let prompt = match config.default_prompt_name.as_deref() {
        None => None,
        Some(name) => match config.prompts.unwrap_or_default().remove(name) {
            // Every model has these two, empty unless it says otherwise.
            None if !["query", "document"].contains(&name) => {
                return Err(ModelError::invalid(ENCODING_CONFIG, format!("it has no prompt named {name:?}")));
            }
            prompt => prompt.flatten(),
        },
    };
    let prompt = prompt.unwrap_or_default();
    Ok(Encoding {
        excludes_prompt: !prompt.is_empty() && pooling.get("include_prompt") == Some(&Value::Bool(false)),
        prompt,
        truncated: config.truncate_dim.map(usize::from).filter(|&kept| kept < shape.hidden_size),
    })
}

fn parse_shape(config: &Value) -> Result<Shape, ModelError> {
    let invalid = |cause| ModelError::invalid(CONFIG, cause);
    check_architecture(&Architecture::deserialize(config).map_err(invalid)?)?;
    let shape = Shape::deserialize(config).map_err(invalid)?;
    let sizes = [
        shape.vocab_size,
        shape.type_vocab_size,
        shape.max_position_embeddings,
        shape.hidden_size,
        shape.intermediate_size,
        shape.num_hidden_layers,
        shape.num_attention_heads,
    ];
    if sizes.contains(&0) {
        return Err(ModelError::invalid(CONFIG, "one of its sizes is 0"));
    }
    if !shape.hidden_size.is_multiple_of(shape.num_attention_heads) {
        return Err(ModelError::invalid(CONFIG, "num_attention_heads does not divide hidden_size"));
    }
    if !(0.0..1.0).contains(&shape.layer_norm_eps) {
        return Err(ModelError::invalid(CONFIG, "layer_norm_eps is not between 0 and 1"));
    }
    Ok(shape)
}

fn check_architecture(found: &Architecture) -> Result<(), ModelError> {
    for (kind, name, implemented) in [
        ("architecture", Some(&found.model_type), "bert"),
        ("activation", found.hidden_act.as_ref(), "gelu"),
        ("position embedding", found.position_embedding_type.as_ref(), "absolute"),
    ] {
        if let Some(name) = name.filter(|name| *name != implemented) {
            return Err(ModelError::unsupported(kind, name));
        }
    }
    if found.is_decoder {
        return Err(ModelError::unsupported("setting", "is_decoder"));
    }
    if found.auto_map.is_some() {
        return Err(ModelError::unsupported("custom code in", "auto_map"));
    }
    Ok(())
}

fn check_modules(modules: &[Module]) -> Result<(), ModelError> {
    let mut implemented =
        [(".Transformer", Some("")), (".Pooling", Some("1_Pooling")), (".Normalize", None)].into_iter();
    for Module { class, path } in modules {
        let (_, expected_path) = implemented
            .next()
            .filter(|(name, _)| class.starts_with("sentence_transformers.") && class.ends_with(name))
            .ok_or_else(|| ModelError::unsupported("module", class))?;
        if expected_path.is_some_and(|expected| expected != path) {
            return Err(ModelError::unsupported("module folder", path));
        }
    }
    if modules.len() < 2 {
        return Err(ModelError::invalid(MODULES, "it lists no Pooling module"));
    }
    Ok(())
}

/// The mode is written either as `"pooling_mode": "mean"` or as one flag a mode.
fn parse_pooling(config: &Map<String, Value>) -> Result<Pooling, ModelError> {
    let modes: Vec<String> = match config.get("pooling_mode") {
        Some(Value::String(mode)) => vec![mode.clone()],
        Some(list) if !list.is_null() => {
            Vec::deserialize(list).map_err(|cause| ModelError::invalid(POOLING, cause))?
        }
        _ => config
            .iter()
            .filter(|(_, enabled)| **enabled == true)
            .filter_map(|(flag, _)| flag.strip_prefix("pooling_mode_").map(String::from))
            .collect(),
    };
    match modes.join(" and ").as_str() {
        "mean" | "mean_tokens" => Ok(Pooling::Mean),
        "cls" | "cls_token" => Ok(Pooling::Cls),
        "" => Err(ModelError::invalid(POOLING, "it names no pooling mode")),
        other => Err(ModelError::unsupported("pooling", other)),
    }
}
