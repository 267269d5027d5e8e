//! The two factors of the BM25 formula.

/// Term frequency saturation.
const K1: f32 = 1.2;
/// Length normalization.
const B: f32 = 0.6;

/// `relative_length` is the length of the document divided by the average length.
pub fn compute_frequency_weight(term_frequency: f32, relative_length: f32) -> f32 {
    term_frequency * (K1 + 1.0) / (term_frequency + K1 * (1.0 - B + B * relative_length))
}

/// Returns the inverse document frequency of a term.
pub fn compute_idf(document_frequency: f32, document_count: f32) -> f32 {
    (1.0 + (document_count - document_frequency + 0.5) / (document_frequency + 0.5)).ln()
}

#[cfg(test)]
mod tests {
    use super::{B, compute_frequency_weight};
    use bm25::{EmbedderBuilder, Tokenizer};

    #[derive(Default)]
    struct SpaceTokenizer;

    impl Tokenizer for SpaceTokenizer {
        fn tokenize(&self, text: &str) -> Vec<String> {
            text.split(' ').map(str::to_owned).collect()
        }
    }

    #[test]
    fn frequency_weight_matches_the_bm25_crate() {
        let embedder = EmbedderBuilder::<u32, SpaceTokenizer>::with_avgdl(8.0).b(B).build();
        for (frequency, other_count) in [(1, 0), (1, 7), (3, 2), (5, 40)] {
            let text = [vec!["term"; frequency], vec!["other"; other_count]].concat().join(" ");
            let expected = embedder.embed(&text)[0].value;
            let relative_length = (frequency + other_count) as f32 / 8.0;
            let actual = compute_frequency_weight(frequency as f32, relative_length);
            assert!((expected - actual).abs() < 1e-5);
        }
    }
}
